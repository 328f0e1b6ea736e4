// Package errorline recognises the lines of a command's output that report an error.
package errorline

import (
	"regexp"
	"strings"
)

var (
	// errorHints are looked for first, because errorPattern is slow on megabytes of output.
	errorHints     = []string{"err", "fail", "panic", "fatal", "exception", "assert", "expected", "undefined", "cannot", "not ok", "traceback", "✗", "✖", "×"}
	errorPattern   = regexp.MustCompile(`\b(\w*error|err!|fail(s|ed|ure)?|panic|fatal|\w*exception|assert\w*|expected|undefined|cannot|not ok|traceback)\b|[✗✖×]`)
	successPattern = regexp.MustCompile(`^\W*(ok|pass(ed)?|=== run|--- pass)\b|[✓✔]|\b0 (errors|failed|failures)\b`)
)

// Match reports whether a line has the words of an error, and none of a success.
func Match(line string) bool {
	line = strings.ToLower(line)
	for _, hint := range errorHints {
		if strings.Contains(line, hint) {
			return errorPattern.MatchString(line) && !successPattern.MatchString(line)
		}
	}
	return false
}
