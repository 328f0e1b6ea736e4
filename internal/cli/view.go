package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// viewing is the full-screen view over a run that this process attends.
type viewing struct{ leave, left chan struct{} }

// openView shows the view, once, if a person is at the terminal. When they
// leave it, the run goes on line by line.
func (l *attendance) openView(ctx context.Context) {
	o := l.options
	if l.view != nil || o.plain || o.web || o.json || o.trace || o.planOnly || !l.screen.Interactive(l.in) {
		return
	}
	l.view = &viewing{leave: make(chan struct{}), left: make(chan struct{})}
	go func() {
		defer close(l.view.left)
		switch err := l.screen.View(ctx, l.in, l.Log, l.view.leave); {
		case errors.Is(err, tui.ErrInterrupted):
			// The view had the keyboard, so the terminal sent no signal.
			if status, _ := l.Log.Status(ctx); status.Live {
				_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
			}
		case err != nil:
			l.screen.Note("the view has closed: " + err.Error())
		}
	}()
}

// closeView gives the terminal back. It is safe to repeat.
func (l *attendance) closeView() {
	if l.view == nil {
		return
	}
	select {
	case l.view.leave <- struct{}{}:
	case <-l.view.left:
	}
	<-l.view.left
}

// stayForAnswer keeps the view or the dashboard open over an escalated run, and
// says whether an answer has given the run work. If none has, the view is closed.
func (l *attendance) stayForAnswer(ctx context.Context, status *report.Status) (again bool, err error) {
	var left <-chan struct{}
	if l.view != nil {
		left = l.view.left
	} else if l.options.web && status.State == run.RunEscalated {
		interrupted, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		left = interrupted.Done()
		l.screen.Note("the run waits for your answer, in the dashboard or from another terminal; Ctrl-C leaves it waiting")
	}
	for left != nil && status.State == run.RunEscalated && err == nil {
		select {
		case <-left:
			return false, nil
		case <-time.After(lookEvery):
		}
		err = l.Log.View(ctx, func(s *run.State) {
			*status, again = report.StatusOf(s, time.Now()), s.Live || s.NeedsResume(time.Now())
		})
		if again {
			return true, nil
		}
	}
	l.closeView()
	return false, err
}
