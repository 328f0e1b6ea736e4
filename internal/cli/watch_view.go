package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// sequel is the error with which watching ends if this process is to work on the run. The command then calls it.
type sequel func(context.Context) error

func (sequel) Error() string { return "this process is to work on the run" }

// watchInView shows the full-screen view. Its keys record requests. To work on the run, it returns a [sequel].
func (a *invocation) watchInView(ctx context.Context, screen *tui.Screen, log *store.Log) error {
	var loaded *app.App
	var host *app.Host
	var loading sync.Mutex
	// The project is loaded for the first key that needs it, so that broken settings do not prevent watching.
	load := func() (_ *app.Host, err error) {
		loading.Lock()
		defer loading.Unlock()
		if loaded == nil {
			if loaded, err = a.project("").Load(ctx); err != nil {
				return nil, err
			}
			host = loaded.Foreground(ctx, nil).Host // It is prepared for no run, so it resumes none.
		}
		return host, loaded.UseStore(ctx)
	}
	defer func() {
		if loaded != nil {
			host.Stop()
			loaded.Close()
		}
	}()
	shown, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	resume := sequel(func(ctx context.Context) error { return a.resume(ctx, log.ID) })
	merge := sequel(func(ctx context.Context) error { return a.merge(ctx, string(log.ID), runOptions{}) })
	steering := viewSteering{log: log, screen: screen, host: load, syncAndMerge: func() { leave(merge) }}
	err := screen.View(ctx, a.in, log, tui.Controls{Steering: steering, Leave: shown.Done(), GoOn: func() { leave(resume) }})
	if err != nil && !errors.Is(err, tui.ErrInterrupted) {
		return err
	} else if shown.Err() != nil && ctx.Err() == nil {
		return context.Cause(shown)
	}
	return log.View(context.WithoutCancel(ctx), func(s *run.State) {
		if s.NeedsResume(time.Now()) {
			screen.Field("to go on", "symphony run --id "+string(s.ID))
		}
	})
}

// resume goes on with a run as `symphony run --id` does, and keeps its pull request up to date.
func (a *invocation) resume(ctx context.Context, id run.ID) error {
	return a.inForeground(ctx, runOptions{}, func(ctx context.Context, f *foreground) error {
		if err := f.prepare(ctx, app.Request{ID: id, PersonAtHand: true}); err != nil {
			return err
		}
		if err := f.keepPullRequest(ctx); err != nil {
			return err
		}
		status, err := f.work(ctx)
		if err != nil {
			return err
		}
		return f.summarize(ctx, status)
	})
}
