package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/config"
)

const waiverMark = "symphony:allow"

// lazyPattern keeps a pattern from slowing the start of every command.
func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// waiverComment captures the code before the comment, the check and the reason.
var waiverComment = lazyPattern(`^\s*(.*?)\{?(?://+|#+|/\*+|\*|--|<!--|;+)\s*` + waiverMark + `\s+(\S+?)[:,]?(?:\s+(.*?))??\s*(?:\*/\}?|-->)?\s*$`)

// onlyPeopleWaive are the checks that an author's comment can only refer to a person.
var onlyPeopleWaive = []string{config.CheckSecret, config.CheckMarker}

// waive gives findings the reasons that settings and comments have for them.
func (e *exam) waive(findings []Finding) {
	var commented []string
	for i, f := range findings {
		if findings[i].Waived = e.standingWaiver(f); findings[i].Blocks() && !f.Person && f.Line > 0 {
			commented = append(commented, f.File)
		}
	}
	e.after.load(commented...)
	var file string
	var lines []string
	for i := range findings {
		f := &findings[i]
		if !f.Blocks() || f.Person {
			continue
		}
		var reason string
		if f.Line == 0 || !takesComments(f.File) {
			reason = e.reasonAnywhere(f.Check)
		} else {
			if file != f.File {
				file, lines = f.File, strings.Split(e.after.text(f.File), "\n")
			}
			reason = reasonAt(lines, f.Line, f.Check)
		}
		f.excuse(reason)
	}
}

func (c *Checker) standingWaiver(f Finding) (reason string) {
	for _, w := range c.settings.Waive {
		if !f.NotRun && w.Check == f.Check && (w.Paths == nil || w.Paths.Match(f.File)) {
			return oneLine(w.Reason)
		}
	}
	return ""
}

// excuse applies the reason that an author gives, or says how to give one.
func (f *Finding) excuse(reason string) {
	where := "on or above the line"
	if f.Line == 0 || !takesComments(f.File) {
		where = "to any file of the change"
	}
	switch {
	case reason == "":
		f.Remedy = sentences(f.Remedy, fmt.Sprintf("If it must stay, add the comment `%s %s REASON` %s", waiverMark, f.Check, where))
	case slices.Contains(onlyPeopleWaive, f.Check):
		f.refer(reason)
	default:
		f.Waived = reason
	}
}

// refer passes to a person what the author says is harmless.
func (f *Finding) refer(plea string) {
	f.Person, f.Message = true, fmt.Sprintf("%s, which a comment asks to allow (%s)", f.Message, plea)
	f.Remedy = "Only a person can approve that"
}

func takesComments(file string) bool { return !strings.HasSuffix(file, ".json") && !isLockfile(file) }

// reasonAt looks on a line, and in the waivers that stand alone just above it.
func reasonAt(lines []string, number int, check string) string {
	for i := min(number, len(lines)) - 1; i >= 0; i-- {
		code, name, reason := waiverIn(lines[i])
		if above := i < number-1; above && (name == "" || code != "") {
			break
		}
		if name == check && reason != "" {
			return reason
		}
	}
	return ""
}

func (e *exam) reasonAnywhere(check string) string {
	for _, f := range e.Diff.Files {
		for _, l := range f.Added {
			if _, name, reason := waiverIn(l.Text); name == check && reason != "" {
				return reason
			}
		}
	}
	return ""
}

func waiverIn(line string) (code, check, reason string) {
	if strings.Contains(line, waiverMark) {
		if m := waiverComment().FindStringSubmatch(line); m != nil {
			return m[1], m[2], strings.TrimLeft(m[3], "-: ")
		}
	}
	return "", "", ""
}
