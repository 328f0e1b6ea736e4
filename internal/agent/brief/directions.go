package brief

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// maxRecord is how many bytes of directions a brief holds. It fits two of the longest that a person can give.
const maxRecord = 72 << 10

// record is what people have told a run, worded for one reader. No size limit cuts a person's words. If the
// record is huge, the brief has the latest directions, and names a file with all of them.
type record struct {
	// Entries has a text for each direction that the brief shows. LeftOut counts the earlier directions.
	Entries []string
	LeftOut int
	// File is set if LeftOut is not zero, and the reader can be given files.
	File *LongText
	// Waives is true if a person has waived a finding, and Amends if a person has amended the goal.
	Waives, Amends bool
}

// newRecord words directions for an agent that works on or reviews the task reader, which may be empty.
// If the record needs a file, its path is in dir.
func newRecord(directions []run.Direction, reader plan.ID, dir string) record {
	has := func(kind run.DirectionKind) bool {
		return slices.ContainsFunc(directions, func(d run.Direction) bool { return d.Kind == kind })
	}
	r := record{Waives: has(run.ByWaiver), Amends: has(run.ByAmendment)}
	entries := func(room int) (all []string, size int) {
		for i, d := range directions {
			all = append(all, describeDirection(i+1, d, reader, room))
			size += len(all[i])
		}
		return all, size
	}
	// What agents wrote is shortened before any direction is left out.
	var size int
	if r.Entries, size = entries(maxList); size > maxRecord {
		r.Entries, size = entries(minShare)
	}
	for size > maxRecord && len(r.Entries) > 1 {
		size, r.Entries, r.LeftOut = size-len(r.Entries[0]), r.Entries[1:], r.LeftOut+1
	}
	if r.LeftOut > 0 && dir != "" {
		all, _ := entries(math.MaxInt)
		r.File = new(LongText{Text: strings.Join(all, "\n\n") + "\n"}.in(dir))
	}
	return r
}

// String returns the record as a section of a brief. It is empty if nobody has said anything.
func (r record) String() string {
	return render(templates(), struct{ Record record }{r}, []string{"directions"})
}

// widen raises a brief's limit in tokens, so that the record takes at most a quarter of the old limit.
func (r record) widen(limit int) int {
	if limit == 0 {
		return 0
	}
	return limit + max(Tokens(r.String())-limit/4, 0)
}

// attachTo adds the record's file, if it has one, to the files that the caller writes for a brief.
func (r record) attachTo(b Brief) Brief {
	if r.File != nil {
		b.LongTexts = append(b.LongTexts, *r.File)
	}
	return b
}

// Directions returns the section of a brief that says what people have told the run, as it is now. It is for
// an agent whose brief may be out of date or forgotten. The reader is that agent's task, and may be empty.
func Directions(s *run.State, reader plan.ID) string {
	return newRecord(s.Directions, reader, "").String()
}

// commentedLine labels the About of a message or an amendment.
const commentedLine = "The file and line that it comments on, which are not the user's words"

// describeDirection words one direction. Only its Text is shown as the user's words, and is never cut. Its About
// is cut to room bytes.
func describeDirection(number int, d run.Direction, reader plan.ID, room int) string {
	to := "the whole run"
	if d.Task != "" {
		to = "task " + string(d.Task)
	}
	if reader != "" && d.Task == reader {
		to += " (this task)"
	} else if reader != "" && d.Task != "" {
		to += " (another task)"
	}
	what, about, words := "a message", commentedLine, "The user's own words"
	switch d.Kind {
	case run.ByAmendment:
		what = "an amendment of the goal"
	case run.ByGoalEdit:
		what, about, words = "an edit of the goal", "The lines that the edit took out, which no longer hold", "The user's own words, which the edit put in"
	case run.ByAnswer:
		what, about = "an answer", "The question, which is not the user's words"
	case run.ByWaiver:
		what, about = "a waiver", "The waived findings, which are not the user's words and are not to be acted on"
	case run.ByMessage:
	}
	text := fmt.Sprintf("## Direction %d: %s, to %s", number, what, to)
	if d.From != "" {
		text += ", from " + inlineCode(d.From)
	}
	if strings.TrimSpace(d.About) != "" {
		text += "\n\n" + about + ":\n" + fence(Clip(d.About, room))
	}
	if d.Kind == run.ByAnswer && d.Verb != "" {
		text += "\n\nThe user chose " + inlineCode(string(d.Verb)) + verbMeanings[d.Verb] + "."
	}
	if strings.TrimSpace(d.Text) != "" {
		text += "\n\n" + words + ":\n" + fence(Clip(d.Text, math.MaxInt))
	}
	return text
}

var verbMeanings = map[run.Verb]string{run.Approve: " (yes, or go on)", run.Reject: " (no)"}
