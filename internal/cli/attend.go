package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// attend works on the run, or follows the process that does, until it is no longer live.
func (l *attendance) attend(ctx context.Context) (report.Status, error) {
	before, err := l.Log.Status(ctx)
	if err != nil {
		return before, err
	}
	var seen int64
	if err := l.Log.View(ctx, func(s *run.State) { seen = s.Seq }); err != nil {
		return before, err
	}
	l.screen.Heading(l.Created, l.Opened.Rules.Toolchain, seen > 0)
	var owner *store.Owner
	if !before.Live {
		if err := l.checkAgents(ctx); err != nil {
			return before, err
		}
	}
	owner, err = l.Open(ctx)
	driven := make(chan error, 1)
	switch {
	case errors.Is(err, store.ErrOwned):
		l.screen.Note("the run is live in another process, so this one follows it")
		driven <- nil
	case err != nil:
		return before, err
	default:
		defer l.cancelOnSignal(ctx)()
		go func() { driven <- l.Drive(ctx, owner) }()
	}
	l.openView(ctx)
	// Drive's end ends the run's liveness, and so the showing.
	shown := make(chan error, 1)
	showing, stopShowing := context.WithCancel(ctx)
	defer stopShowing()
	go func() { shown <- l.show(showing, seen) }()
	if err := <-driven; err != nil {
		stopShowing()
		<-shown
		return before, exit{code: exitFailed, err: errors.Join(err, errors.New("no work is lost: mend that, then `symphony run --id "+string(l.Log.ID)+"`"))}
	}
	if err := <-shown; err != nil {
		return before, err
	}
	return l.Log.Status(ctx)
}

// show prints the run's events as they come.
func (l *attendance) show(ctx context.Context, after int64) error {
	for e, err := range l.Log.Events(ctx, after, true) {
		if err != nil {
			return err
		}
		if l.options.trace {
			l.screen.Trace(e)
		} else {
			l.screen.Progress(e)
		}
	}
	return nil
}

// cancelOnSignal stops the run in good order at the first signal. The second
// ends the process, which loses nothing either.
func (l *attendance) cancelOnSignal(ctx context.Context) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	done := make(chan struct{})
	go func() {
		defer signal.Stop(signals)
		select {
		case <-done:
		case s := <-signals:
			_, _ = l.Log.Post(ctx, run.Cancel{Reason: "signal: " + s.String()}) // Drive meets any error too.
		}
	}()
	return func() { close(done) }
}
