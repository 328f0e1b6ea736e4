package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server"
)

// dashboardGrace is how long the dashboard outlives its run when it does not stay, so that an open page can show the end.
const dashboardGrace = 1500 * time.Millisecond

// openWeb serves the dashboard on a free port, until stop is called.
func (f *foreground) openWeb(ctx context.Context) (stop func(), err error) {
	site, err := server.Listen(server.Options{Address: "127.0.0.1:0", Token: f.project("").Getenv("SYMPHONY_TOKEN")})
	if err != nil {
		return nil, err
	}
	f.host.ServeDashboard()
	site.AddAPI(backend(f.host.Host))
	f.link = site.Link("/runs/" + string(f.log.ID))
	f.screen.Field("dashboard", f.link)
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- site.Serve(ctx) }()
	return func() {
		if !f.summarized {
			time.Sleep(dashboardGrace)
		}
		cancel()
		if err := <-served; err != nil {
			f.screen.Note("the dashboard: " + err.Error())
		}
	}, nil
}

// stayOpen keeps the dashboard of a run that has stopped, if a terminal shows the command and nobody has
// interrupted it. It prints the summary, and returns at Ctrl-C, or with moved set once a person has moved the run on.
func (f *foreground) stayOpen(ctx context.Context, status report.Status) (moved bool, err error) {
	if !f.options.web || !f.screen.OnTerminal() || f.interrupted.Load() {
		return false, nil
	}
	waiting, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var answers int
	if err := f.log.View(ctx, func(s *run.State) { answers = s.Answers }); err != nil {
		return false, err
	}
	if err := f.showEnd(ctx, status); err != nil {
		return false, err
	}
	if p := f.publisher; p != nil && p.err != nil {
		f.screen.Note(p.err.Error())
	}
	f.screen.Field("dashboard", f.link+"\nIt stays open until you press Ctrl-C. You can review, amend or resume the run there.")
	for !moved && err == nil {
		select {
		case <-waiting.Done():
			f.summarized = true
			return false, nil
		case <-time.After(pollInterval):
		}
		// A cancellation changes the exit code, and an answer may be for delivery. Neither gives the run work.
		err = f.log.View(ctx, func(s *run.State) { moved = s.Status() != status.State || s.Answers != answers })
		if !moved && err == nil {
			moved, err = f.host.HasWork(ctx)
		}
	}
	return moved, err
}
