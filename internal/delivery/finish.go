package delivery

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/run"
)

// finishItem does what follows once the pull request is merged or closed.
type finishItem struct{}

func (finishItem) apply(ctx context.Context, l *reconciliation) (err error) {
	if err := l.learn(ctx); err != nil {
		return err
	}
	if l.pullMerged() && l.settings.AfterMerge.Run != "" {
		if l.AfterMergeFailure, err = l.afterLatestMerge(ctx); err != nil {
			return fmt.Errorf("run afterMerge: %w", err)
		}
	}
	if err := l.release(ctx); err != nil {
		return err
	}
	l.Finished = true
	return nil
}

// release removes the idle workspaces, unless a live run would only have to make them again.
func (l *reconciliation) release(ctx context.Context) error {
	var live bool
	err := l.Store.Each(ctx, func(s *run.State) { live = live || s.Live })
	if err != nil || live {
		return err
	}
	return l.Machine.CleanWorkspaces(ctx)
}
