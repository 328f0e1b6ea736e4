// Package script runs a shell script so that any failing line or pipeline stage
// fails it. It needs only a POSIX shell, which may lack pipefail.
package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Strict returns the arguments that run a script under sh -e, with checks added
// for the failures that -e ignores:
//
//   - A line such as `a && b` or `! a` fails the script, unless it is a guard
//     such as `a && exit 1`.
//   - A pipeline that must succeed fails if any stage does. A stage that SIGPIPE
//     ends has not failed, nor has a grep in the middle that matches nothing.
//
// A pipeline that asks a question keeps the status of its last stage. Otherwise
// `! lint | grep error` would pass whenever lint fails.
//
// The checks are off after `set +e`. They add no lines, so the shell's messages
// have the right line numbers. A script that does not parse gets only -e.
func Strict(script string) []string {
	script = strings.ReplaceAll(script, "\r\n", "\n")
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		script = rewrite(script, file)
	}
	return []string{"sh", "-ec", script}
}
