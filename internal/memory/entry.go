package memory

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Entry is one thing that is remembered.
type Entry struct {
	// ID is set by the memory. It is a digest of Kind, File and Text, so that a duplicate is stored once and
	// a forgotten entry is recognised.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Title is a task's goal, a section's heading or a declaration.
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`

	Run  run.ID    `json:"run,omitempty"`
	Task plan.ID   `json:"task,omitempty"`
	Time time.Time `json:"time,omitzero"`
	File string    `json:"file,omitempty"`
	Line int       `json:"line,omitempty"`
}

// Kind says where an entry comes from.
type Kind string

// The kinds of entry. The first four come from runs. Doc and Comment come from the repository's files.
const (
	Decision Kind = "decision"
	Report   Kind = "report"
	Lesson   Kind = "lesson"
	Review   Kind = "review" // people's feedback on a pull request
	Doc      Kind = "doc"
	Comment  Kind = "comment"
)

// The limits of an entry, in bytes.
const (
	maxTitle = 160
	maxText  = 1500
)

// stored returns the entry as the database keeps it: clipped, and with its ID.
func (e Entry) stored() Entry {
	e.Title, e.Text = clip(strings.Join(strings.Fields(e.Title), " "), maxTitle), clip(e.Text, maxText)
	e.ID = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", e.Kind, e.File, e.Text)))
	return e
}

// clip cuts the middle out of a long text, because the start and the end of a log are the most useful.
func clip(text string, limit int) string {
	const gap = " … "
	if text = strings.TrimSpace(text); len(text) > limit {
		half := (limit - len(gap)) / 2
		text = text[:half] + gap + text[len(text)-half:]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "") // PostgreSQL refuses NUL and invalid UTF-8.
}

// Source names the run and task, or the place in the repository.
func (e Entry) Source() string {
	switch {
	case e.Run == "":
		return fmt.Sprintf("%s:%d", e.File, e.Line)
	case e.Task == "":
		return fmt.Sprintf("run %s", e.Run)
	}
	return fmt.Sprintf("run %s, task %s", e.Run, e.Task)
}

// Describe lists entries for a brief. Their text is indented, so that it cannot look like a heading or like
// another entry.
func Describe(entries []Entry) string {
	items := make([]string, len(entries))
	for i, e := range entries {
		head := fmt.Sprintf("- %s (%s)", e.Kind, e.Source())
		if e.Title != "" {
			head += ": " + e.Title
		}
		items[i] = strings.ReplaceAll(head+"\n"+e.Text, "\n", "\n  ")
	}
	return strings.Join(items, "\n")
}
