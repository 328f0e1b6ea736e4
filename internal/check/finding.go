package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
)

// Finding is one thing that a check has to say about a diff.
type Finding struct {
	// Check is a stable name, such as "secret" or "rule:NAME".
	Check string `json:"check"`
	// File is empty for the diff as a whole, and Line zero for a file as a whole.
	// What was deleted has the line that it had before.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// NeedsApproval says that it needs a person's approval, and does not go back to the author.
	NeedsApproval bool `json:"person,omitempty"`
	// Waived is the reason for which it was let through.
	Waived string `json:"waived,omitempty"`
	// NotRun says that the check could not be made. That stops nothing, and is no pass.
	NotRun bool `json:"notRun,omitempty"`
	// certain says that no comment can excuse it.
	certain bool
}

// notRun says that a check could not be made. A lack of parsers is no one file's.
func notRun(check, file string, why error) Finding {
	if errors.Is(why, syntax.ErrUnavailable) {
		file = ""
	}
	return Finding{Check: check, File: file, NotRun: true, Message: "not run: " + why.Error()}
}

// Blocks reports whether the finding keeps the change from landing. One that
// does not belongs in the run's summary.
func (f Finding) Blocks() bool { return f.Waived == "" && !f.NotRun }

// Waivable reports whether a person may let the finding through although its
// author gave no reason in the code. No secret lands by a hasty approval.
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

// sentences joins two texts, either of which a user may have written.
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
