package engine

import (
	"context"
	"errors"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// Reader returns the reader of a run's changes.
func (e *Engine) Reader(id run.ID) review.Reader {
	fetch := func(ctx context.Context, commits ...change.Commit) error {
		// A request may name any commit, such as a snapshot that only another server has. The reader reports that.
		if err := e.Exchange.Fetch(ctx, id, commits...); !errors.Is(err, remote.ErrNoCommit) {
			return err
		}
		return nil
	}
	return review.Reader{Repo: e.Repo, Checker: e.Checker, LearnSecrets: e.learnShownSecrets, Fetch: fetch, Cache: &e.reviews}
}

// Change lists the files and findings of [Engine.WorkSoFar]. It is cheap enough to poll, because it reads files
// that are being edited only every few seconds.
func (e *Engine) Change(ctx context.Context, log *store.Log, task plan.ID) (review.Change, error) {
	var subject review.Subject
	where, err := locateWork(ctx, log, task, func(s *run.State, t *run.Task) { subject = review.SubjectOf(s, t) })
	if err != nil {
		return review.Change{}, err
	}
	reader, work := e.Reader(log.ID), where.logged
	if where.editedAt != "" {
		fresh, err := reader.Snapshot(ctx, where.editedAt, func() (change.Change, error) {
			return e.readEdited(ctx, log, task, where, (*workspace.Workspace).LiveSnapshot)
		})
		if err != nil {
			return review.Change{}, err
		}
		if fresh.After != "" {
			work = fresh
		}
	}
	return reader.Change(ctx, work, subject)
}
