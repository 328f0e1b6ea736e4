package delivery

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/run"
)

// finishItem runs once the pull request is merged or closed. It stores the review's lessons in memory, runs
// afterMerge, and removes idle workspaces.
type finishItem struct{}

func (finishItem) apply(ctx context.Context, rc *reconciliation) (err error) {
	if err := rc.learn(ctx); err != nil {
		return err
	}
	if rc.pullMerged() {
		if rc.AfterMergeFailure, err = rc.afterMergeInOrder(ctx); err != nil {
			return fmt.Errorf("run afterMerge: %w", err)
		}
	}
	if err := rc.removeIdleWorkspaces(ctx); err != nil {
		return err
	}
	rc.Finished = true
	for _, r := range rc.run.Relayed {
		rc.RelayedCommands = append(rc.RelayedCommands, r.Key)
	}
	return nil
}

// removeIdleWorkspaces frees disk space. It does nothing while any run is live, since that run would have to
// create the workspaces again.
func (rc *reconciliation) removeIdleWorkspaces(ctx context.Context) error {
	var live bool
	err := rc.Store.EachLive(ctx, func(*run.State) { live = true })
	if err != nil || live {
		return err
	}
	return rc.Machine.CleanWorkspaces(ctx)
}

// reopenItem undoes [finishItem] after a person has reopened the pull request.
type reopenItem struct{}

func (reopenItem) apply(_ context.Context, rc *reconciliation) error {
	rc.Finished, rc.RelayedCommands = false, nil
	return nil
}
