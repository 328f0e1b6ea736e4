package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/run"
)

type pruneOptions struct {
	age, settingsFile string
	logs, dryRun      bool
}

func (a *invocation) pruneCommand() *cobra.Command {
	var o pruneOptions
	cmd := &cobra.Command{
		Use:   "prune [ID...]",
		Short: "Remove old runs, or only their logs",
		Long: `Remove the runs named, or else all that have been done, failed or cancelled for
long enough: their events, transcripts and refs, and so any work of theirs that
never landed. Their branches stay, and so does what memory has learned. A run is kept
while the folder of a task that you took has work that you did not submit.`,
		Example: `  symphony prune --dry-run
  symphony prune --older-than 7d --logs`,
		Args: between(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error { return a.prune(cmd.Context(), o, args) },
	}
	f := cmd.Flags()
	f.StringVar(&o.age, "older-than", "30d", "how long a run must have been over: 36h, 7d, 2w, or a date such as 2026-01-31")
	f.BoolVar(&o.logs, "logs", false, "remove only transcripts and prompts")
	f.BoolVar(&o.dryRun, "dry-run", false, "say what would be removed")
	settingsFlag(cmd, &o.settingsFile)
	return cmd
}

func (a *invocation) prune(ctx context.Context, o pruneOptions, named []string) error {
	before, err := periodStart("--older-than", o.age, time.Now())
	if err != nil {
		return err
	}
	loaded, err := a.project(o.settingsFile).Load(ctx)
	if err != nil {
		return err
	}
	defer loaded.Close()
	if err := loaded.UseStore(ctx); err != nil {
		return err
	}
	p := app.Pruner{App: loaded, LogsOnly: o.logs}
	ids, err := a.chooseRuns(ctx, p, named, before)
	if err != nil {
		return err
	}
	// Delivery would start such a run again if it were removed.
	inUse, err := delivery.RunsInUse(ctx, p.Store)
	if err != nil {
		return err
	}
	screen, verb, count := tui.NewScreen(a.out, a.environ), "pruned", 0
	if o.dryRun {
		verb = "to prune"
	}
	for _, id := range ids {
		if !o.logs && slices.Contains(inUse, id) {
			screen.Field("kept", fmt.Sprintf("%s: its ticket or pull request may still need it", id))
			continue
		}
		if counts, err := p.CountsToday(ctx, id); err != nil {
			return err
		} else if counts && !o.logs {
			screen.Field("kept", fmt.Sprintf("%s: what it spent today counts towards dailyBudget", id))
			continue
		}
		if err := p.RequireSubmitted(ctx, id); errors.Is(err, app.ErrUnsubmitted) {
			screen.Field("kept", fmt.Sprintf("%s: %v", id, err))
			continue
		} else if err != nil {
			return err
		}
		if !o.dryRun {
			if err := p.Prune(ctx, id); err != nil {
				return err
			}
		}
		screen.Field(verb, string(id))
		count++
	}
	if count == 0 {
		screen.Field(verb, "no run")
	}
	if o.dryRun {
		return nil
	}
	return p.Tidy(ctx, before)
}

func (a *invocation) chooseRuns(ctx context.Context, p app.Pruner, named []string, before time.Time) (ids []run.ID, err error) {
	if len(named) == 0 {
		ids, unreadable, err := p.Old(ctx, before)
		for _, cause := range unreadable {
			a.noteUnreadable(cause)
		}
		return ids, err
	}
	for i := 0; i < len(named) && err == nil; i++ {
		_, err = findRun(ctx, p.Store, named[i])
		ids = append(ids, run.ID(named[i]))
	}
	return ids, err
}
