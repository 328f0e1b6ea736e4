package testlist

import (
	"path"
	"regexp"
	"strings"
)

// maxDepth is the deepest nesting of groups that is read.
const maxDepth = 16

var (
	// A result with " # SKIP" or " # TODO" does not match, because a name has its own # escaped.
	tapResult = regexp.MustCompile(`^(?:not )?ok \d+ - ((?:[^#\\]|\\.)*)$`)
	tapEscape = strings.NewReplacer(`\#`, "#", `\\`, `\`)
	// The last group is the reason why a test is skipped or still to do.
	specResult = regexp.MustCompile(`^\S+ (.*) \([\d.]+ms\)( # .*)?$`)
)

// nodeParser reads the TAP and spec output of node's runner, which names its tests without being asked.
type nodeParser struct {
	tally *tally
	// directory is where the runner runs. The output does not name a test's file.
	directory string
	// groups is the suites and tests that have started and not ended, the outermost first.
	groups []string
	// result is the name of the last TAP result. It waits for its details, which say whether it is only a suite.
	result []string
	// repeating is set once the spec output has reached its list of failures, which repeats earlier names.
	repeating bool
}

func (n *nodeParser) read(text string) {
	body := strings.TrimLeft(text, " ")
	if indent := len(text) - len(body); len(body) <= maxName {
		n.readTAP(body, indent/4)
		n.readSpec(body, indent/2)
	}
}

func (n *nodeParser) readTAP(body string, depth int) {
	switch {
	case strings.HasPrefix(body, "# Subtest: "):
		n.enter(tapEscape.Replace(body[len("# Subtest: "):]), depth)
	case depth < len(n.groups) && (strings.HasPrefix(body, "ok ") || strings.HasPrefix(body, "not ok ")):
		if m := tapResult.FindStringSubmatch(body); m != nil {
			n.result = n.name(tapEscape.Replace(m[1]), depth)
		}
		n.groups = n.groups[:depth]
	case body == "type: 'suite'":
		n.result = nil
	case body == "..." && n.result != nil:
		n.tally.add(n.result...)
		n.result = nil
	}
}

func (n *nodeParser) readSpec(body string, depth int) {
	symbol, title, _ := strings.Cut(body, " ")
	if symbol != "▶" && symbol != "✔" && symbol != "✖" && symbol != "﹣" && symbol != "⚠" || depth > len(n.groups) {
		return
	}
	n.repeating = symbol == "✖" && (n.repeating || title == "failing tests:")
	m := specResult.FindStringSubmatch(body)
	switch {
	case n.repeating:
	case m == nil && symbol == "▶":
		n.enter(title, depth)
	case m == nil:
	case depth < len(n.groups) && n.groups[depth] == m[1]:
		n.groups = n.groups[:depth] // This is the result of a whole group.
	case m[2] == "" && (symbol == "✔" || symbol == "✖"):
		n.groups = n.groups[:depth]
		n.tally.add(n.name(m[1], depth)...)
	}
}

func (n *nodeParser) enter(group string, depth int) {
	if depth <= min(len(n.groups), maxDepth) {
		n.groups = append(n.groups[:depth], strings.Clone(group))
	}
}

func (n *nodeParser) name(title string, depth int) []string {
	// A file without tests counts as one test, under a path that may be from another workspace's cached run.
	if depth == 0 && path.IsAbs(title) && strings.HasSuffix(title, "js") {
		title = path.Base(title)
	}
	return append(append([]string{n.directory}, n.groups[:depth]...), title)
}
