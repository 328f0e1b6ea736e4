package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tmux"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// pollInterval is how soon a command that waits on a run's state notices a change.
const pollInterval = 100 * time.Millisecond

type watchOptions struct{ tmux, plain bool }

func (a *invocation) watchCommand() *cobra.Command {
	var o watchOptions
	cmd := &cobra.Command{
		Use:   "watch [ID]",
		Short: "Follow and steer a run in the terminal",
		Long: `Follow and steer a run in the terminal: by default the latest that is live, or
else the latest. Leaving does not stop the run.`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.findAndWatch(cmd.Context(), args, o)
			if next, ok := errors.AsType[sequel](err); ok {
				return next(cmd.Context())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&o.tmux, "tmux", false, "open a tmux pane for each working agent")
	cmd.Flags().BoolVar(&o.plain, "plain", false, "print line by line until the run ends, even on a terminal")
	return cmd
}

func (a *invocation) findAndWatch(ctx context.Context, args []string, o watchOptions) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(args) == 1 {
		return a.withRun(ctx, args[0], func(log *store.Log) error { return a.watch(ctx, log, o) })
	}
	return a.withStore(ctx, func(s *store.Store) error {
		log, err := latestRun(ctx, s)
		if err != nil {
			return err
		}
		return a.watch(ctx, log, o)
	})
}

// latestRun returns the newest live run, or else the newest run. The store may be nil.
func latestRun(ctx context.Context, s *store.Store) (*store.Log, error) {
	noRun := errors.New(`there is no run to watch: start one with symphony run "GOAL"`)
	if s == nil {
		return nil, noRun
	}
	newest, err := s.Summaries(ctx, store.Page{Limit: 1})
	if len(newest) == 0 {
		return nil, cmp.Or(err, noRun)
	}
	id := newest[0].ID
	if err := s.EachLive(ctx, func(live *run.State) { id = live.ID }); err != nil {
		return nil, err
	}
	return s.Find(ctx, id)
}

func (a *invocation) watch(ctx context.Context, log *store.Log, o watchOptions) error {
	screen := tui.NewScreen(a.out, a.environ)
	if o.tmux {
		window, err := tmux.Open(ctx, a.dir, a.environ)
		if errors.Is(err, tmux.ErrOutside) {
			return fmt.Errorf("--tmux: %w: try `tmux new-session symphony watch %s --tmux`", err, log.ID)
		} else if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(ctx)
		var panes sync.WaitGroup
		defer panes.Wait()
		defer stop()
		panes.Go(func() {
			if err := errors.Join(showAgents(ctx, log, window), window.Close(ctx)); err != nil {
				screen.Note(err.Error())
			}
		})
	}
	if !o.plain && screen.Interactive(a.in) {
		return a.watchInView(ctx, screen, log)
	}
	for e, err := range log.Events(ctx, 0, true) {
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		screen.Progress(e)
	}
	status, err := log.Status(ctx)
	if err == nil {
		err = showSummary(ctx, screen, log, status)
	}
	if err == nil {
		screen.NextSteps(status)
	}
	return err
}

// showAgents keeps a pane open for each working agent until ctx ends. It then returns the first error that
// it met.
func showAgents(ctx context.Context, log *store.Log, window *tmux.Window) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for {
		var panes []tmux.Pane
		_ = log.View(ctx, func(s *run.State) { panes = agentPanes(s, self) }) // watch gets the same error, and reports it.
		err = cmp.Or(err, window.Show(ctx, panes))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pollInterval):
		}
	}
}

func agentPanes(s *run.State, self string) (panes []tmux.Pane) {
	for _, id := range slices.Sorted(maps.Keys(s.Jobs)) {
		job := s.Jobs[id]
		if job.Reservation.Agent == "" || !s.Live {
			continue
		}
		task := logName(job.Task, job.Order)
		panes = append(panes, tmux.Pane{
			Title: fmt.Sprintf("%s: %s (job %d)", task, job.Reservation.Role, id),
			Args:  []string{self, "logs", string(s.ID), string(task), "--follow", fmt.Sprint("--job=", id)},
		})
	}
	return panes
}
