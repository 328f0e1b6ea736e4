package delivery

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/run"
)

// finishItem runs once the pull request is merged or closed. It stores the review's lessons in memory, runs
// afterMerge, and removes idle workspaces.
type finishItem struct{}

func (finishItem) apply(ctx context.Context, l *reconciliation) (err error) {
	if err := l.learn(ctx); err != nil {
		return err
	}
	if l.pullMerged() && l.settings.AfterMerge.Run != "" {
		if l.AfterMergeFailure, err = l.afterMergeInOrder(ctx); err != nil {
			return fmt.Errorf("run afterMerge: %w", err)
		}
	}
	if err := l.removeIdleWorkspaces(ctx); err != nil {
		return err
	}
	l.Finished = true
	return nil
}

// removeIdleWorkspaces frees disk space. It does nothing while any run is live, since that run would have to
// create the workspaces again.
func (l *reconciliation) removeIdleWorkspaces(ctx context.Context) error {
	var live bool
	err := l.Store.EachLive(ctx, func(*run.State) { live = true })
	if err != nil || live {
		return err
	}
	return l.Machine.CleanWorkspaces(ctx)
}

// reopenItem undoes [finishItem] after a person has reopened the pull request.
type reopenItem struct{}

func (reopenItem) apply(_ context.Context, l *reconciliation) error {
	l.Finished = false
	return nil
}
