package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// maxLesson is the size limit of each quotation in a lesson, in bytes.
const maxLesson = 400

// handEdit is a commit that a person added to the pull request.
type handEdit struct {
	author, subject string
	files           []string
}

// lessons returns what to remember from a closed pull request: the changes that reviewers asked for and got,
// the changes that people made by hand, and the last comments before a rejection. excerpt masks and cuts a quotation.
func (s itemState) lessons(edits []handEdit, excerpt func(text string, limit int) string) (lessons []string) {
	short := func(text string) string { return strings.Join(strings.Fields(excerpt(text, maxLesson)), " ") }
	for _, f := range s.run.Feedback {
		for _, r := range f.Items {
			// A comment that led to no commit was probably a question or praise. If an amendment has changed
			// its task, the commit no longer shows what the reviewer asked for.
			if t := s.run.task(r.Task); r.CICheck == "" && t.Commit != "" && !s.run.changedByAmendment(t.ID) {
				lesson := fmt.Sprintf("A reviewer asked for this: %s", short(run.Finding{File: r.File, Message: r.Text}.String()))
				if t.Report.Summary != "" {
					lesson += "\nWhat was done: " + short(t.Report.Summary)
				}
				lessons = append(lessons, lesson)
			}
		}
	}
	for _, edit := range edits {
		lessons = append(lessons, fmt.Sprintf("%s had to change %s by hand: %s", edit.author, english.List(edit.files), short(edit.subject)))
	}
	if !s.pullMerged() {
		lesson := fmt.Sprintf("The pull request for %q was closed without merging.", short(firstLine(s.run.Goal)))
		unanswered := slices.DeleteFunc(s.newFeedback(), func(r run.FeedbackItem) bool { return r.CICheck != "" })
		for _, r := range unanswered[max(len(unanswered)-2, 0):] {
			lesson += fmt.Sprintf("\n%s wrote: %s", r.From, short(r.Text))
		}
		lessons = append(lessons, lesson)
	}
	return lessons
}

func (v *runView) changedByAmendment(id plan.ID) bool {
	return slices.ContainsFunc(v.Amendments, func(a report.Amendment) bool { return slices.Contains(a.Changed, id) })
}

// madeBySymphony reports whether a commit message is from a run's commit, or from a squash of a run's commits.
func madeBySymphony(message string) bool { return strings.Contains(message, "Symphony-Run: ") }
