package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
)

// Finding is one problem that a check reports about a diff.
type Finding struct {
	// Check is a stable name, such as "secret" or "rule:NAME".
	Check string `json:"check"`
	// File is empty if the finding is about the whole diff, and Line is zero if it is about a whole file. For
	// deleted code, Line is the line before the change.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// NeedsApproval is set if the finding goes to a person for approval, and not back to the author.
	NeedsApproval bool `json:"person,omitempty"`
	// Waived, if set, is the reason why the finding does not block the change.
	Waived string `json:"waived,omitempty"`
	// NotRun is set if the check could not run. That does not block the change, but it is not a pass either.
	NotRun bool `json:"notRun,omitempty"`
	// certain is set if no comment can waive the finding.
	certain bool
}

// notRun returns the finding for a check that could not run. If this build has no parsers, the finding names
// no file.
func notRun(check, file string, why error) Finding {
	if errors.Is(why, syntax.ErrUnavailable) {
		file = ""
	}
	return Finding{Check: check, File: file, NotRun: true, Message: "not run: " + why.Error()}
}

// Blocks reports whether the finding keeps the change from landing. A finding that does not block belongs in
// the run's summary.
func (f Finding) Blocks() bool { return f.Waived == "" && !f.NotRun }

// Waivable reports whether a person may waive the finding although its author gave no reason in the code.
// Secrets and conflict markers are not waivable, so a hasty approval cannot land them.
func (f Finding) Waivable() bool {
	return f.Check != config.CheckSecret && f.Check != config.CheckMarker
}

// String returns "file:line: message. remedy [check]".
func (f Finding) String() string {
	var place string
	if f.Line > 0 {
		place = fmt.Sprintf("%s:%d: ", f.File, f.Line)
	} else if f.File != "" {
		place = f.File + ": "
	}
	text := f.Message
	if f.Waived != "" {
		text = sentences(text, "Waived: "+f.Waived)
	} else {
		text = sentences(text, f.Remedy)
	}
	return fmt.Sprintf("%s%s [%s]", place, text, f.Check)
}

// sentences joins two texts as sentences. A user may have written either, with or without a full stop.
func sentences(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return strings.TrimRight(first, ". ") + ". " + second
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Lines returns the findings as text, one on each line.
func Lines(findings []Finding) string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}
