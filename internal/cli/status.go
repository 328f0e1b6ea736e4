package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/tui"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show one run, or list them all",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listRuns(cmd.Context(), asJSON)
			}
			return a.showRun(cmd.Context(), args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) showRun(ctx context.Context, id string, asJSON bool) error {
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

func (a *app) listRuns(ctx context.Context, asJSON bool) error {
	return a.withRuns(ctx, func(s *store.Store, ids []run.ID) error {
		runs := []run.Status{}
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
