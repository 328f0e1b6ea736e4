package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/memory"
)

// maxHandEdits is the most commits by people that one pull request adds to memory.
const maxHandEdits = 10

// learn stores the lessons of a closed pull request in the repository's memory.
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

// handEdits returns the commits that people added to the pull request's branch.
func (l *reconciliation) handEdits(ctx context.Context) (edits []handEdit, err error) {
	repo, head := l.Repo, l.pull.Head
	if err := l.Remote.FetchCommit(ctx, head); err != nil {
		l.Warn(fmt.Errorf("%s: the last commits of the pull request could not be fetched, so they are not added to memory: %w", l.name(), err))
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
