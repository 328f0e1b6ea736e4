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

// lazyPattern compiles a pattern on first use, so that it does not slow the start of every command.
func lazyPattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// waiverComment captures the code before the comment, the check and the reason.
var waiverComment = lazyPattern(`^\s*(.*?)\{?(?://+|#+|/\*+|\*|--|<!--|;+)\s*` + waiverMark + `\s+(\S+?)[:,]?(?:\s+(.*?))??\s*(?:\*/\}?|-->)?\s*$`)

// heuristicChecks are the checks that guess from names, and so may be wrong.
var heuristicChecks = []string{config.CheckSQL, config.CheckLog, config.CheckLoop}

// waive applies the waivers in the settings and in comments to the findings.
func (insp *inspection) waive(findings []Finding) {
	var commented []string
	for i, f := range findings {
		if findings[i].Waived = cmp.Or(insp.settingsWaiver(f), f.Waived); findings[i].Blocks() && !f.NeedsApproval && f.onLine() {
			commented = append(commented, f.File)
		}
	}
	insp.after.load(commented...)
	var file string
	var lines []string
	for i := range findings {
		f := &findings[i]
		if !f.Blocks() || f.NeedsApproval || f.certain {
			continue
		}
		if !f.onLine() {
			insp.applyWaiverComment(f, insp.reasonAnywhere(f.Check))
			continue
		}
		if file != f.File {
			file, lines = f.File, strings.Split(insp.after.text(f.File), "\n")
		}
		insp.applyWaiverComment(f, reasonAt(lines, f.Line, f.Check))
	}
}

func (c *Checker) settingsWaiver(f Finding) (reason string) {
	for _, w := range c.settings.Waive {
		if !f.NotRun && w.Check == f.Check && (w.Paths == nil || w.Paths.Match(f.File)) {
			return oneLine(w.Reason)
		}
	}
	return ""
}

// applyWaiverComment applies the reason that the author gave in a comment. If there is no reason, it tells
// an agent how to give one.
func (insp *inspection) applyWaiverComment(f *Finding, reason string) {
	guess := slices.Contains(heuristicChecks, f.Check)
	switch {
	case insp.Trusted, guess && reason != "":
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

// onLine reports whether the finding is on a line to which a comment can be added.
func (f Finding) onLine() bool {
	return f.Line > 0 && !strings.HasSuffix(f.File, ".json") && !isLockfile(f.File) && f.Check != config.CheckDeletedTest
}

// reasonAt returns the reason of a waiver for check. The waiver is on the numbered line, or among the waiver
// comments that stand alone directly above it.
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

func (insp *inspection) reasonAnywhere(check string) string {
	for _, f := range insp.Diff.Files {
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
