package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/run"
)

// maxSyncs is how often `merge` syncs before it gives up on a base branch that keeps moving.
const maxSyncs = 5

func (a *invocation) mergeCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "merge ID",
		Short: "Sync a run that is done, then move the base branch forward to the run's",
		Long: `Sync a run that is done, then move the base branch forward to the run's. If that
branch is checked out, its files follow. The command changes nothing if it would
touch uncommitted edits. It pushes to no branch.`,
		Args: between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.merge(cmd.Context(), args[0], o) },
	}
	cmd.Flags().BoolVar(&o.plain, "plain", false, "print line by line, even on a terminal")
	settingsFlag(cmd, &o.settingsFile)
	return cmd
}

func (a *invocation) merge(ctx context.Context, id string, o runOptions) error {
	loaded, err := a.loadForRun(ctx, id, o.settingsFile)
	if err != nil {
		return err
	}
	defer loaded.Close()
	request := syncRequest(run.ID(id))
	request.merging, request.settled = true, func(s *run.State) bool { return !s.Live } // Only a run that has ended can be merged.
	for syncs := 0; ; syncs++ {
		move, err := loaded.MoveBase(ctx, run.ID(id))
		switch {
		case err == nil:
			showBaseMove(tui.NewScreen(a.out, a.environ), run.ID(id), move)
			return nil
		case !errors.Is(err, app.ErrNeedsSync):
			return err
		case syncs == maxSyncs:
			return exit{code: exitFailed, err: fmt.Errorf("%s has moved again after each of %d syncs, so it is not merged: try again when it is quiet", move.Branch, maxSyncs)}
		}
		if err := a.steerAndResume(ctx, id, o, request); err != nil {
			return err
		}
	}
}

func showBaseMove(screen *tui.Screen, id run.ID, move app.BaseMove) {
	if move.After == "" {
		screen.Field("merged", fmt.Sprintf("%s has the work of run %s already", move.Branch, id))
		return
	}
	screen.Field("merged", fmt.Sprintf("%s moved from %s to %s, the head of %s", move.Branch, move.Before.Short(), move.After.Short(), id.Branch()))
}
