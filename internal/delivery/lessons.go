package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxLesson bounds each quotation in a lesson, in bytes.
	maxLesson    = 400
	maxHandEdits = 10
)

// handEdit is a commit that a person added to the pull request.
type handEdit struct {
	author, subject string
	files           []string
}

func (l *reconciliation) learn(ctx context.Context) error {
	edits, err := l.handEdits(ctx)
	if err != nil {
		return err
	}
	var entries []memory.Entry
	for _, text := range l.lessons(edits) {
		entries = append(entries, memory.Entry{Kind: memory.Review, Title: firstLine(l.run.Goal), Text: l.Masker.Mask(text), Run: l.Run, Time: l.now})
	}
	if err := l.Machine.Learn(ctx, entries); !errors.Is(err, memory.ErrKeywordsOnly) {
		return err
	}
	return nil
}

// lessons keeps what people asked for and got, what they changed by hand, and why they rejected the work.
func (s itemState) lessons(edits []handEdit) (lessons []string) {
	short := func(text string) string { return strings.Join(strings.Fields(clip(text, maxLesson)), " ") }
	for _, f := range s.run.Feedback {
		for _, r := range f.Items {
			// A remark that changed nothing was a question, or praise.
			if t := s.run.task(r.Task); r.CICheck == "" && t.Commit != "" {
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

func (l *reconciliation) handEdits(ctx context.Context) (edits []handEdit, err error) {
	repo, head := l.Repo, l.pull.Head
	if err := l.Remote.FetchCommit(ctx, head); err != nil {
		l.Warn(fmt.Errorf("%s: commits that were pushed last teach nothing: %w", l.name(), err))
		head = l.run.Head
	}
	commits, err := repo.Log(ctx, 200, head, l.run.Base, l.pull.BaseTip)
	if err != nil {
		return nil, err
	}
	for _, c := range commits {
		if madeBySymphony(c.Message) || len(edits) == maxHandEdits {
			continue
		}
		parent, err := repo.Parent(ctx, c.Commit)
		if err != nil || parent == "" {
			return edits, err
		}
		files, err := repo.Changed(ctx, change.Change{Before: parent, After: c.Commit})
		if err != nil {
			return nil, err
		}
		edits = append(edits, handEdit{c.Author, firstLine(c.Message), files})
	}
	return edits, nil
}

// madeBySymphony says that a commit is a run's, or a squash of a run's.
func madeBySymphony(message string) bool { return strings.Contains(message, "Symphony-Run: ") }
