package check

import (
	"cmp"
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

// guesses are the checks that go by names, and so may be wrong.
var guesses = []string{config.CheckSQL, config.CheckLog, config.CheckLoop}

// waive gives findings the reasons that settings and comments have for them.
func (e *exam) waive(findings []Finding) {
	var commented []string
	for i, f := range findings {
		if findings[i].Waived = cmp.Or(e.standingWaiver(f), f.Waived); findings[i].Blocks() && !f.NeedsApproval && f.onLine() {
			commented = append(commented, f.File)
		}
	}
	e.after.load(commented...)
	var file string
	var lines []string
	for i := range findings {
		f := &findings[i]
		if !f.Blocks() || f.NeedsApproval || f.certain {
			continue
		}
		if !f.onLine() {
			e.excuse(f, e.reasonAnywhere(f.Check))
			continue
		}
		if file != f.File {
			file, lines = f.File, strings.Split(e.after.text(f.File), "\n")
		}
		e.excuse(f, reasonAt(lines, f.Line, f.Check))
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

// excuse applies the reason that an author gives, or tells an agent how to give one.
func (e *exam) excuse(f *Finding, reason string) {
	guess := slices.Contains(guesses, f.Check)
	switch {
	case e.Trusted, guess && reason != "":
		f.Waived = reason
	case reason != "":
		f.NeedsApproval, f.Message = true, fmt.Sprintf("%s, which a comment asks to allow (%s)", f.Message, reason)
		f.Remedy = "Only a person can approve that"
	case !guess && f.Waivable():
		f.Remedy = sentences(f.Remedy, "If it must be so, leave it and say why: only a person can approve it")
	default:
		where := "to any file of the change"
		if f.onLine() {
			where = "on or above the line"
		}
		f.Remedy = sentences(f.Remedy, fmt.Sprintf("If the check is mistaken, add the comment `%s %s REASON` %s", waiverMark, f.Check, where))
	}
}

// onLine reports whether a finding's line is there to take a comment.
func (f Finding) onLine() bool {
	return f.Line > 0 && !strings.HasSuffix(f.File, ".json") && !isLockfile(f.File) && f.Check != config.CheckDeletedTest
}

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
