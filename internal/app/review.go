package app

import (
	"context"

	"github.com/symphony/symphony/internal/engine/review"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Change lists the files and findings of [App.Diff]. It is cheap enough to poll.
func (a *App) Change(ctx context.Context, id run.ID, task plan.ID) (review.Change, error) {
	log, err := a.Store.Find(ctx, id)
	if err != nil {
		return review.Change{}, err
	}
	return a.engine.Change(ctx, log, task)
}

// Reader returns the reader of the files in a run's changes.
func (a *App) Reader(id run.ID) review.Reader { return a.engine.Reader(id) }
