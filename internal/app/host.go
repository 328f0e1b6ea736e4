package app

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symphony/symphony/internal/app/notify"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Host starts, resumes and steers runs, and works on them in this process.
// Its methods are safe for concurrent use.
type Host struct {
	*App
	mode mode

	// ctx ends when the host is stopped. working counts the goroutines that use it.
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	// latestSettings are the last settings that loaded. Only a server replaces them.
	latestSettings atomic.Pointer[config.Settings]
	outbox         *notify.Outbox
	// problems holds a [report.Need] for each key that was given to ReportProblem.
	problems sync.Map

	mu    sync.Mutex
	locks map[run.ID]*runLock
}

// A mode is all that differs between the host of `symphony serve` and the host of one run at a terminal.
type mode interface {
	// includes reports whether the host may start or resume a run.
	includes(run.ID) bool
	// launchFor returns the launch that answers a request.
	launchFor(context.Context, Request) (*launch, error)
	// prepare runs a launch's steps up to and including verifyAgents. open is false if the run need not be
	// opened. The caller holds the run's lock.
	prepare(context.Context, *launch) (open bool, err error)
	// verifyResume returns an error if a run has stopped, and could not be resumed with agents for these roles.
	verifyResume(ctx context.Context, id run.ID, roles ...string) error
	// showSlowStep tells a person what takes long before a run is opened, or after it has ended.
	showSlowStep(id run.ID, text string)
	// discard releases a launch that will not be watched.
	discard(*launch)
	// watch begins to follow a live run. owned is true if this process owns the run. finish is called with
	// the result of the work on the run. The caller of watch holds the run's lock.
	watch(l *launch, owned bool) (finish func(error))
	// resumed is called with the result of each try to resume a run as it is. It reports whether people learn
	// of a failure from the run's needs.
	resumed(ctx context.Context, id run.ID, err error) (shown bool)
	// notifyFailed reports the failure of a notification that is about no run.
	notifyFailed(error)
}

func (a *App) newHost(ctx context.Context, m mode) *Host {
	h := &Host{App: a, mode: m, locks: map[run.ID]*runLock{}, outbox: notify.NewOutbox(ctx)}
	h.latestSettings.Store(&a.Settings)
	h.ctx, h.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return h
}

// Stop stops the agents, and waits for them. Their runs are not cancelled, so a later host can resume them.
func (h *Host) Stop() {
	h.cancel()
	h.working.Wait()
	h.outbox.Close()
}

// CanResume reports whether the host may start or resume a run.
func (h *Host) CanResume(id run.ID) bool { return h.ctx.Err() == nil && h.mode.includes(id) }

// WithCurrentSettings calls do with the project as it is now, since a host may outlive a change to the settings.
func (h *Host) WithCurrentSettings(ctx context.Context, do func(*App) error) error {
	a, err := h.Load(ctx)
	if err != nil {
		return err
	}
	defer a.engine.Memory.Close()
	a.Store = h.Store
	if err := attachStore(ctx, a.engine, h.Store); err != nil {
		return err
	}
	return do(a)
}

// currentLaunch loads the project again, and returns a launch with the settings as they are now. The caller
// closes the launch's memory.
func (h *Host) currentLaunch(ctx context.Context, r Request) (*launch, error) {
	a, err := h.Load(ctx)
	if err != nil {
		return nil, err
	}
	a.Store = h.Store
	h.engine.LearnCopiedSecrets(ctx, a.Settings.Copy) // The host's own engine shows the run's work.
	l, err := a.newLaunch(r)
	if err == nil {
		l.keepsParallel = r.onlyResumes()
	}
	return l, err
}

// Start returns once the run is recorded and live, in this process or another.
// It is safe to repeat for a request with an ID or a Key. The run outlives ctx.
func (h *Host) Start(ctx context.Context, r Request) (run.ID, error) {
	if r.Key != "" {
		return h.startOnce(ctx, r)
	}
	return h.start(ctx, r, "")
}

// Resume goes on with a run, unless the run is live.
func (h *Host) Resume(ctx context.Context, id run.ID) error {
	return h.resume(ctx, Request{ID: id})
}

func (h *Host) resume(ctx context.Context, r Request) error {
	_, err := h.Start(ctx, r)
	h.mode.resumed(ctx, r.ID, err)
	return err
}

// tryResume is resume for a caller that has no use for an error which the run's needs show.
func (h *Host) tryResume(ctx context.Context, r Request) error {
	_, err := h.Start(ctx, r)
	// With ErrLate, another process has done the work, or a person has cancelled the run.
	if h.mode.resumed(ctx, r.ID, err) || errors.Is(err, run.ErrLate) {
		return nil
	}
	return err
}

// Adopt resumes a run on top of a commit that a person pushed to the run's pull request. The
// run treats the new commits like those that a person adds to its local branch: it keeps
// them, and runs the gates on them. Adopt is safe to repeat after a kill at any point.
func (h *Host) Adopt(ctx context.Context, id run.ID, pushed change.Commit) error {
	_, err := h.start(ctx, Request{ID: id}, pushed)
	return err
}

// Steer records a person's input, with its secrets masked. If that gives work to a
// run that has stopped, and the host may resume the run, Steer resumes it. In a host that serves the API, a
// failure to resume is no error, since the input must not be sent again. The run's needs show that failure.
func (h *Host) Steer(ctx context.Context, id run.ID, in run.Input) (run.Decision, error) {
	decision, err := h.Store.Log(id).Post(ctx, run.MapText(in, h.Masker.Mask))
	if err != nil {
		return decision, err
	}
	return decision, h.resumeIfNeeded(ctx, id)
}

// requireResumable returns an error if this host would resume a run after an input, and could not do so.
func (h *Host) requireResumable(ctx context.Context, id run.ID, roles ...string) error {
	if !h.CanResume(id) {
		return nil
	}
	return h.mode.verifyResume(ctx, id, roles...)
}

// resumeIfNeeded resumes a run that has stopped and has work, if the host may resume it.
func (h *Host) resumeIfNeeded(ctx context.Context, id run.ID) error {
	if !h.CanResume(id) {
		return nil
	}
	var needed bool
	if err := h.Store.Log(id).View(ctx, func(s *run.State) { needed = s.NeedsResume(time.Now()) }); err != nil || !needed {
		return err
	}
	return h.tryResume(ctx, Request{ID: id, OnlyIfNeeded: true})
}

// start is the one path by which a run becomes live. pushed is the commit to adopt, or empty.
func (h *Host) start(ctx context.Context, r Request, pushed change.Commit) (run.ID, error) {
	l, err := h.mode.launchFor(ctx, r)
	if err != nil {
		return "", err
	}
	id := l.created.ID
	ctx = h.watchSlowSteps(ctx, id)
	defer h.lock(id)()
	l.pushed = pushed
	l.opened.OnlyIfNeeded = l.request.OnlyIfNeeded && pushed == ""
	if open, err := h.mode.prepare(ctx, l); err != nil || !open {
		h.mode.discard(l)
		return id, err
	}
	owner, err := l.open(git.WithStopping(context.WithoutCancel(ctx), func() bool { return ctx.Err() != nil || h.ctx.Err() != nil }))
	if errors.Is(err, store.ErrOwned) {
		err = l.reviseLive(ctx)
	}
	if err != nil {
		h.mode.discard(l)
		return id, err
	}
	l.accepted = true
	finish := h.mode.watch(l, owner != nil)
	h.working.Go(func() {
		var err error
		if owner != nil {
			err = l.drive(h.watchSlowSteps(h.ctx, id), owner, h.notifier(&l.Settings, id))
		}
		finish(err)
	})
	return id, nil
}

// watchSlowSteps returns a context for the work on a run that is not live, whose log shows no wait.
func (h *Host) watchSlowSteps(ctx context.Context, id run.ID) context.Context {
	return slow.Print(ctx, func(text string) { h.mode.showSlowStep(id, h.Masker.Mask(text)) })
}

// A runLock is held while a run is being opened.
type runLock struct {
	sync.Mutex
	users int // the goroutines that hold it or wait for it, guarded by Host.mu
}

// lock takes a run's lock. The host forgets a lock that nobody uses, so its memory does not grow with its history.
func (h *Host) lock(id run.ID) (unlock func()) {
	h.mu.Lock()
	l := cmp.Or(h.locks[id], new(runLock))
	h.locks[id] = l
	l.users++
	h.mu.Unlock()
	l.Lock()
	return func() {
		l.Unlock()
		h.mu.Lock()
		defer h.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(h.locks, id)
		}
	}
}
