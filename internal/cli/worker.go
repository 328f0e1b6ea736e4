package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) workerCommand() *cobra.Command {
	var offer fleet.Offer
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Do agents' and gates' jobs for runs on other machines",
		Long: `Do agents' and gates' jobs for the runs in SYMPHONY_DATABASE_URL. Start it in a
clone of the repository: commits come and go through the clone's remote.

At SIGTERM or Ctrl-C it takes no more jobs, and ends once it has finished its
own. At a second one it stops them, and other workers continue from their files.`,
		Example: `  symphony worker
  symphony worker --role ios --label macos --parallel-gates 0`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if slots := offer.Slots; min(slots.Agents, slots.Gates) < 0 || slots.Agents+slots.Gates == 0 {
				return errors.New("--parallel and --parallel-gates may not be negative, and one must be at least 1")
			}
			return a.runWorker(cmd.Context(), offer)
		},
	}
	defaults, f := config.Defaults(), cmd.Flags()
	f.IntVar(&offer.Slots.Agents, "parallel", defaults.Parallel, "let `N` agents work at once")
	f.IntVar(&offer.Slots.Gates, "parallel-gates", 0, "verify `N` trees at once (default: half the cores, at least 2)")
	offer.Slots.Gates = defaults.ParallelGates // after the flag is made, so that its help is the same on every machine
	f.StringSliceVar(&offer.Roles, "role", nil, "run the agents of these `ROLES` only")
	f.StringSliceVar(&offer.Labels, "label", nil, "offer these `LABELS` to the roles and gates that need them")
	return cmd
}

func (a *invocation) runWorker(ctx context.Context, offer fleet.Offer) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	w, err := a.project("").NewWorker(ctx, offer)
	if err != nil {
		return err
	}
	screen := tui.NewScreen(a.err, a.environ)
	screen.Field("worker", fmt.Sprintf("%s, for %s", w.Name, tui.DescribeOffer(offer)))
	w.OnInfo = screen.Field
	w.OnJob = func(job *store.Assignment) {
		for e, err := range job.Events(ctx, int64(job.Job)-1, false) {
			if title, _ := report.DescribeJob(e); err == nil {
				screen.Field("job", fmt.Sprintf("%s %s: %s", job.ID, logName(e.Task, e.Body), title))
			}
			break
		}
	}

	jobs, interrupt := context.WithCancel(ctx)
	defer interrupt()
	draining := make(chan struct{})
	signalled := func() bool {
		select {
		case <-signals:
			return true
		case <-jobs.Done():
			return false
		}
	}
	go func() {
		defer interrupt()
		defer signal.Stop(signals)
		if signalled() {
			screen.Note("draining: this worker ends once its jobs have; signal it again to move them now")
			close(draining)
			signalled()
		}
	}()
	if err := w.Serve(jobs, draining); err != nil {
		return exit{code: exitFailed, err: err}
	}
	return nil
}
