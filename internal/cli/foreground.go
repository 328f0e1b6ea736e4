package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// foreground is the terminal's side of `run` and `plan`: display, prompts and signals.
// Its host does the work, and reaches it through [app.Terminal].
type foreground struct {
	*invocation
	options runOptions
	screen  *tui.Screen
	host    *app.Foreground
	// log is the run's log, once prepare has found the run.
	log *store.Log
	// publisher is nil without --pr or --issue.
	publisher *publisher
	// view is nil unless the full-screen view has been opened.
	view *fullScreen
	// request is nil, except for a command that steers the run. posted is closed once the request is recorded.
	request *steering
	posted  chan struct{}
	// inherited holds the numbers of the amendments that an earlier process left open.
	inherited []int
	// showing is true while events are printed as they come. following is true if another process writes them.
	showing, following atomic.Bool
	// interrupted is set once a signal has asked the command to end.
	interrupted atomic.Bool
	// link is the run's page in the dashboard. summarized is set if the summary was printed before the dashboard closed.
	link       string
	summarized bool
}

func (a *invocation) newForeground(ctx context.Context, loaded *app.App, o runOptions, screen *tui.Screen) *foreground {
	f := &foreground{invocation: a, options: o, screen: screen}
	f.host = loaded.Foreground(ctx, f)
	return f
}

// prepare refuses a bad request, and starts nothing.
func (f *foreground) prepare(ctx context.Context, r app.Request) (err error) {
	r.PersonAtHand = f.options.confirm || f.options.web || f.atTerminal()
	if f.log, err = f.host.Prepare(ctx, r); err != nil {
		return err
	}
	return errors.Join(f.log.Reap(ctx), f.log.View(ctx, func(s *run.State) { f.inherited = inheritedAmendments(s) }))
}

// start creates or resumes the run that prepare has found, or follows it if it is live elsewhere.
func (f *foreground) start(ctx context.Context) error {
	if _, err := f.host.Start(ctx, app.Request{ID: f.log.ID}); !errors.Is(err, run.ErrLate) {
		return err
	}
	return nil // The command's request has left the run with nothing to do.
}

// work starts the run, and returns once it has stopped and neither a person nor delivery gives it more to do.
func (f *foreground) work(ctx context.Context) (status report.Status, err error) {
	defer f.host.Stop() // The dashboard outlives the run, and must not resume it then.
	defer f.closeView()
	if f.publisher != nil {
		if err := f.publisher.register(ctx, f.log.ID); err != nil {
			return status, err
		}
	}
	if err := f.start(ctx); err != nil {
		return status, err
	}
	if f.request == nil || !f.following.Load() {
		f.openView(ctx)
	}
	if f.publisher != nil {
		f.publisher.watchTicket(ctx)
		defer func() { f.publisher.stopWatching() }()
	}
	for more := true; more && err == nil; {
		if status, err = f.host.Wait(ctx); err == nil {
			more, err = f.afterStop(ctx, &status)
		}
	}
	return status, err
}

// afterStop gives a person, then delivery, and then the dashboard the chance to move a stopped run on. It reports
// whether any of them did.
func (f *foreground) afterStop(ctx context.Context, status *report.Status) (more bool, err error) {
	if more, err = f.awaitAnswer(ctx, status); more || err != nil {
		return more, err
	}
	f.closeView()
	if more, err = f.askAboutPlan(ctx, status.Questions); more || err != nil {
		return more, err
	}
	if f.publisher != nil {
		if f.publisher.publish(ctx); errors.Is(f.publisher.err, errDeliveryInterrupted) {
			f.interrupted.Store(true)
		}
		if *status, err = f.log.Status(ctx); err != nil { // Delivery may have asked or withdrawn a question.
			return false, err
		}
	}
	if more, err = f.host.HasWork(ctx); more || err != nil {
		return more, err
	}
	return f.stayOpen(ctx, *status)
}

// Heading implements [app.Terminal].
func (f *foreground) Heading(created run.Created, toolchain gatespec.Toolchain, resumed bool) {
	f.screen.Heading(created, toolchain, resumed)
}

// Field implements [app.Terminal].
func (f *foreground) Field(label, text string) { f.screen.Field(label, text) }

// OfferInstall implements [app.Terminal].
func (f *foreground) OfferInstall(ctx context.Context, missing *pinned.Missing, purpose string, declined error) error {
	if !f.confirm(fmt.Sprintf("%s the npm package %s@%s. Install it?", purpose, missing.Name, missing.Version)) {
		return declined
	}
	return missing.Install(ctx, f.environ, f.err)
}

// Follow implements [app.Terminal]. While this process owns the run, a signal cancels the run.
func (f *foreground) Follow(ctx context.Context, after int64, owned bool) (finish func(error) error) {
	stopSignals := func() {}
	if f.following.Store(!owned); owned {
		stopSignals = f.cancelOnSignal(ctx)
	} else {
		f.screen.Note("the run is live in another process, so this one follows it")
	}
	shown := make(chan error, 1)
	showing, stopShowing := context.WithCancel(ctx)
	go func() { shown <- f.show(showing, after, owned) }()
	return func(err error) error {
		defer stopSignals()
		defer stopShowing()
		if err == nil {
			return <-shown // show returns by itself once the run is no longer live.
		}
		stopShowing()
		<-shown
		return exit{code: exitFailed, err: errors.Join(err, errors.New("no work is lost: fix that, then `symphony run --id "+string(f.log.ID)+"`"))}
	}
}

// show prints the run's events as they come. If another process owns the run, show returns errSettled once the
// command's request has its outcome.
func (f *foreground) show(ctx context.Context, after int64, owned bool) error {
	f.showing.Store(true)
	defer f.showing.Store(false)
	for e, err := range f.log.Events(ctx, after, true) {
		if err != nil {
			return err
		}
		if f.options.trace {
			f.screen.Trace(e)
		} else {
			f.screen.Progress(e)
		}
		if owned {
			continue
		}
		if settled, err := f.settled(ctx, e.Seq); err != nil || settled {
			return cmp.Or(err, errSettled)
		}
	}
	return nil
}

// cancelOnSignal cancels the run cleanly at the first signal. A second signal ends the process, which loses
// no work either.
func (f *foreground) cancelOnSignal(ctx context.Context) (stop func()) {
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
			f.interrupted.Store(true)
			_, _ = f.log.Post(ctx, run.Cancel{Reason: "signal: " + s.String()}) // The engine gets the same error, and reports it.
		}
	}()
	return func() { close(done) }
}
