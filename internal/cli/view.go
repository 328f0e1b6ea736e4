package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// fullScreen is the full-screen view of the foreground run. A send on leave closes the view, and left is
// closed once the view is gone.
type fullScreen struct {
	leave, left chan struct{}
	inUse       atomic.Bool
}

// openView shows the full-screen view, if a person is at the terminal. If they leave the view, the run goes
// on and prints line by line.
func (f *foreground) openView(ctx context.Context) {
	o := f.options
	if o.plain || o.web || o.json || o.trace || !f.screen.Interactive(f.in) {
		return
	}
	f.view = &fullScreen{leave: make(chan struct{}), left: make(chan struct{})}
	go func() {
		defer close(f.view.left)
		steering := viewSteering{log: f.log, screen: f.screen, host: func() (*app.Host, error) { return f.host.Host, nil }}
		switch err := f.screen.View(ctx, f.in, f.log, tui.Controls{Steering: steering, Leave: f.view.leave, InUse: &f.view.inUse}); {
		case errors.Is(err, tui.ErrInterrupted):
			// The view had the keyboard, so the terminal sent no signal.
			if status, _ := f.log.Status(ctx); status.Live {
				_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
			}
		case err != nil:
			f.screen.Note("the view has closed: " + err.Error())
		}
	}()
}

// closeView gives the terminal back. It is safe to repeat.
func (f *foreground) closeView() {
	if f.view == nil {
		return
	}
	select {
	case f.view.leave <- struct{}{}:
	case <-f.view.left:
	}
	<-f.view.left
}

// awaitAnswer keeps the view or the dashboard open while the run needs an answer, and keeps status up to date. The
// view also stays while a person is in the middle of something. It reports whether they have given the run work.
func (f *foreground) awaitAnswer(ctx context.Context, status *report.Status) (answered bool, err error) {
	var left <-chan struct{}
	if f.view != nil {
		left = f.view.left
	} else if f.options.web && needsAnswer(*status) && !f.interrupted.Load() {
		interrupted, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		left = interrupted.Done()
		f.screen.Note("the run waits for your answer, in the dashboard or from another terminal; Ctrl-C leaves it waiting")
	}
	inUse := func() bool { return f.view != nil && f.view.inUse.Load() }
	for left != nil && (needsAnswer(*status) || inUse()) && !answered && err == nil {
		select {
		case <-left:
			f.interrupted.Store(f.options.web)
			return false, nil
		case <-time.After(pollInterval):
		}
		if *status, err = f.log.Status(ctx); err == nil {
			answered, err = f.host.HasWork(ctx)
		}
	}
	return answered, err
}

// needsAnswer reports whether a run that has stopped goes on once a person has answered.
func needsAnswer(status report.Status) bool {
	return status.State == run.RunEscalated || slices.ContainsFunc(status.Questions, func(q run.Question) bool { return q.Kind == run.CannotResume })
}
