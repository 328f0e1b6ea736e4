package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/team"
)

// driver is an engine at work on one run.
type driver struct {
	*Engine
	log  *store.Owner
	team *team.Server
	self string   // this program
	env  []string // what commands see
	// abort ends the run's process without a word in the log, which is what is
	// left when the log cannot be written. Resuming treats it as a crash.
	abort   context.CancelCauseFunc
	opened  time.Time
	indexed chan struct{} // closed once the docs are in memory
	toMap   chan run.Commit
	folders sync.Map // plan.ID to the number of the workspace that the task last had
	stops   sync.Map // run.JobID to the context.CancelFunc of a job at work
}

var errEnded = errors.New("the run has ended")

// Drive works on a run until it ends, and then gives it up. To stop a run in
// good order, post [run.Cancel]; ending ctx abandons it.
func (e *Engine) Drive(ctx context.Context, owner *store.Owner) (err error) {
	defer func() { err = cmp.Or(err, owner.Release(ctx)) }()
	d := &driver{Engine: e, log: owner, opened: time.Now(), indexed: make(chan struct{}), toMap: make(chan run.Commit, 1)}
	if d.self, err = e.exposeSelf(); err != nil {
		return err
	}
	path, _ := proc.LookupEnv("PATH", e.Environ)
	d.env = proc.Place{Env: proc.Allowed(e.Environ, e.Settings.Env...)}.With("PATH=" + filepath.Dir(d.self) + ":" + path).Env
	if d.team, err = team.Listen(owner, e.Settings, e.Environ); err != nil {
		return err
	}
	defer d.team.Close()
	d.team.Root, d.team.Mask = e.Repo.Root, e.Checker.Mask

	working, abort := context.WithCancelCause(ctx)
	d.abort = abort
	news := make(chan struct{}, 1)
	var services sync.WaitGroup
	services.Go(func() { abort(owner.Heartbeat(working)) })
	services.Go(func() { abort(owner.Work(working, func(id run.JobID) { d.work(working, id) })) })
	services.Go(func() { abort(d.keepTime(working, news)) })
	services.Go(func() { d.index(working) })
	services.Go(func() { d.warmMap(working) })
	abort(d.follow(working, news))
	services.Wait()
	if cause := context.Cause(working); !errors.Is(cause, errEnded) {
		return cause
	}
	d.remember(ctx)
	return nil
}

// follow passes on what the log says to jobs at work, whichever process wrote it.
func (d *driver) follow(ctx context.Context, news chan<- struct{}) error {
	var seq int64
	if err := d.log.View(ctx, func(s *run.State) { seq = s.Seq }); err != nil {
		return err
	}
	// A job that starts from now on finds any earlier request in the state.
	if err := d.stopAsked(ctx); err != nil {
		return err
	}
	for e, err := range d.log.Events(ctx, seq, true) {
		if err != nil {
			return err
		}
		switch e.Body.(type) {
		case run.Ended:
			return errEnded
		case run.JobStopping:
			if err := d.stopAsked(ctx); err != nil {
				return err
			}
		case run.Answered, run.MailSent:
			d.log.Wake()
		}
		select {
		case news <- struct{}{}:
		default:
		}
	}
	return errEnded
}

func (d *driver) stopAsked(ctx context.Context) error {
	return d.log.View(ctx, func(s *run.State) {
		for id, j := range s.Jobs {
			if stop, ok := d.stops.Load(id); ok && j.Stop != "" {
				stop.(context.CancelFunc)()
			}
		}
	})
}

// keepTime tells the rules when a backoff or the time budget has run out.
func (d *driver) keepTime(ctx context.Context, news <-chan struct{}) error {
	for {
		var due time.Time
		if err := d.log.View(ctx, func(s *run.State) { due = s.NextTick() }); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-news:
		case <-time.After(time.Until(due)):
			if _, err := d.log.Post(ctx, run.Tick{}); err != nil {
				return err
			}
		}
	}
}
