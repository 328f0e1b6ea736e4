package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) statusCommand() *cobra.Command {
	var asJSON, workers bool
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show one run, or list them all",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if workers {
				return a.listWorkers(cmd.Context(), asJSON)
			}
			if len(args) == 0 {
				return a.listRuns(cmd.Context(), asJSON)
			}
			return a.showRun(cmd.Context(), args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&workers, "workers", false, "list the workers instead")
	return cmd
}

func (a *invocation) showRun(ctx context.Context, id string, asJSON bool) error {
	return a.withRun(ctx, id, func(log *store.Log) error {
		status, err := log.Status(ctx)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(a.out, status)
		}
		screen := tui.NewScreen(a.out, a.environ)
		screen.Field("goal", status.Goal)
		screen.Summary(status)
		screen.NextSteps(status)
		return nil
	})
}

func (a *invocation) listRuns(ctx context.Context, asJSON bool) error {
	return a.withRuns(ctx, func(s *store.Store, ids []run.ID) error {
		runs := []report.Status{}
		for _, id := range ids {
			if status, err := s.Log(id).Status(ctx); err != nil {
				tui.NewScreen(a.err, a.environ).Note(err.Error()) // One unreadable run hides no other.
			} else {
				runs = append(runs, status)
			}
		}
		if asJSON {
			return printJSON(a.out, runs)
		}
		tui.NewScreen(a.out, a.environ).Runs(runs)
		return nil
	})
}

func (a *invocation) listWorkers(ctx context.Context, asJSON bool) error {
	if !a.project("").Shared() {
		return fmt.Errorf("--workers: only a store that machines share has workers: set %s", app.DatabaseVariable)
	}
	return a.withRuns(ctx, func(s *store.Store, _ []run.ID) error {
		workers, err := s.Workers(ctx)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(a.out, append([]fleet.Worker{}, workers...))
		}
		tui.NewScreen(a.out, a.environ).Workers(workers)
		return nil
	})
}
