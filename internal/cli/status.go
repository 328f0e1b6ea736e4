package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) statusCommand() *cobra.Command {
	var asJSON, workers bool
	var page store.Page
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show one run, or list them all",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("limit") && page.Limit < 1:
				return errors.New("--limit must be at least 1")
			case page != (store.Page{}) && (workers || len(args) > 0):
				return errors.New("--limit and --before apply only to the list of runs")
			case workers:
				return a.listWorkers(cmd.Context(), asJSON)
			}
			a.noteBrokenSettings(cmd.Context())
			if len(args) == 0 {
				return a.listRuns(cmd.Context(), page, asJSON)
			}
			return a.showRun(cmd.Context(), args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&workers, "workers", false, "list the workers instead")
	cmd.Flags().IntVar(&page.Limit, "limit", 0, "list only the newest `N` runs")
	cmd.Flags().StringVar((*string)(&page.Before), "before", "", "list only the runs that are older than the run `ID`")
	return cmd
}

// noteBrokenSettings says on standard error if the settings do not load. Runs can be shown without them.
func (a *invocation) noteBrokenSettings(ctx context.Context) {
	repo, err := a.repo(ctx)
	if err != nil {
		return // The command gets the same error, and reports it.
	}
	if _, err := a.project("").ReadSettings(repo); err != nil {
		tui.NewScreen(a.err, a.environ).Note("the settings do not load, so no run can start or resume: " + err.Error())
	}
}

// maxShownGoal is how many bytes of the goal `symphony status ID` prints. With --json it prints all.
const maxShownGoal = 2000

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
		screen.Field("goal", english.Shorten(status.Goal, maxShownGoal))
		if err := showSummary(ctx, screen, log, status); err != nil {
			return err
		}
		screen.NextSteps(status)
		return nil
	})
}

// showSummary prints a run's status, with what its log says that the run has gained.
func showSummary(ctx context.Context, screen *tui.Screen, log *store.Log, status report.Status) error {
	gain, err := report.GainOf(log.Events(context.WithoutCancel(ctx), 0, false), time.Now())
	if err == nil {
		screen.Summary(status, gain)
	}
	return err
}

// listRuns prints a page of runs, oldest first. A run that cannot be read is in the list, and is also noted on standard error.
func (a *invocation) listRuns(ctx context.Context, page store.Page, asJSON bool) error {
	return a.withStore(ctx, func(s *store.Store) error {
		if page.Before != "" {
			if _, err := findRun(ctx, s, string(page.Before)); err != nil {
				return fmt.Errorf("--before: %w", err)
			}
		}
		if asJSON {
			return a.printStatuses(ctx, s, page)
		}
		return a.printRunTable(ctx, s, page)
	})
}

func (a *invocation) printStatuses(ctx context.Context, s *store.Store, page store.Page) (err error) {
	runs := []report.Status{}
	if s != nil {
		if runs, err = s.Statuses(ctx, page); err != nil {
			return err
		}
	}
	slices.Reverse(runs)
	for _, r := range runs {
		if r.State == report.Unreadable {
			a.noteUnreadable(r.Reason)
		}
	}
	return printJSON(a.out, runs)
}

func (a *invocation) printRunTable(ctx context.Context, s *store.Store, page store.Page) (err error) {
	var runs []report.Summary
	if s != nil {
		if runs, err = s.Summaries(ctx, page); err != nil {
			return err
		}
	}
	slices.Reverse(runs)
	for _, r := range runs {
		if r.State == report.Unreadable {
			a.noteUnreadable(r.Error)
		}
	}
	if screen := tui.NewScreen(a.out, a.environ); len(runs) == 0 && page.Before != "" {
		screen.Note("no run is older than " + string(page.Before))
	} else {
		screen.Runs(runs)
	}
	return nil
}

func (a *invocation) listWorkers(ctx context.Context, asJSON bool) error {
	if !a.project("").Shared() {
		return fmt.Errorf("--workers: only a store that machines share has workers: set %s", app.DatabaseVariable)
	}
	return a.withStore(ctx, func(s *store.Store) error {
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
