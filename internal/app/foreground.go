package app

import (
	"context"
	"errors"
	"time"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Terminal is how a [Foreground] host reaches the person who watches its run.
type Terminal interface {
	// Heading introduces the run, each time it is about to be started or resumed.
	Heading(created run.Created, toolchain gatespec.Toolchain, resumed bool)
	// Field shows a fact about the sandbox or an agent, once that has been verified, or a step that is slow.
	Field(label, text string)
	// OfferInstall asks whether to install a missing package, and installs it.
	// purpose begins the question. If the person says no, it returns declined.
	OfferInstall(ctx context.Context, missing *pinned.Missing, purpose string, declined error) error
	// Follow begins to show the run's events after the given Seq. owned is false if the run is
	// live in another process. finish is given the result of the work on the run. It returns
	// once the last event is shown, and [Foreground.Wait] returns its error.
	Follow(ctx context.Context, after int64, owned bool) (finish func(error) error)
}

// Foreground is a host that is limited to one run, which a person watches at a terminal.
// The run is not hosted in the sense of [run.Rules]: it asks no allocator for slots, and no server resumes it.
//
// Call Prepare with the request, then Start with the run's id, and then Wait.
type Foreground struct {
	*Host
	terminal Terminal
	// launch is set by Prepare. Unless the host serves a dashboard, every resume uses it again.
	launch *launch
	// serving is set by ServeDashboard.
	serving bool

	// latest is the newest session, and shownSeq is the Seq after which it shows events. The run's lock guards both.
	latest   *session
	shownSeq int64
	// verified is true from VerifyResume until the next session begins. The run's lock guards it.
	verified bool
	// awaited is the last session that Wait has seen to its end.
	awaited *session
}

// A session lasts from one start or resume until the run is no longer live, and its events have been shown.
type session struct {
	done chan struct{}
	err  error // set before done is closed
}

// Foreground returns a host for one run. Stop it when done.
func (a *App) Foreground(ctx context.Context, terminal Terminal) *Foreground {
	f := &Foreground{terminal: terminal}
	f.Host = a.newHost(ctx, f)
	return f
}

// Prepare validates a request, and makes its run the host's one run. It records no event.
func (f *Foreground) Prepare(ctx context.Context, r Request) (*store.Log, error) {
	l, err := f.newLaunch(r)
	if err != nil {
		return nil, err
	}
	if err := f.UseStore(ctx); err != nil {
		return nil, err
	}
	if err := l.locate(ctx); err != nil {
		return nil, err
	}
	f.launch = l
	return l.log, nil
}

// ServeDashboard makes the host treat its run as a server would, since a person steers the run from a browser.
// Each resume reads the settings again, and a failure to resume becomes a question instead of an error. Call it
// before Start.
func (f *Foreground) ServeDashboard() {
	f.serving = true
	f.requireSettingsFile()
}

// VerifyResume introduces the run that Prepare has found, and verifies that it can be resumed with agents for
// these roles. Call it before posting an input that resumes the run, so that a refusal leaves no trace.
func (f *Foreground) VerifyResume(ctx context.Context, roles ...string) error {
	defer f.lock(f.launch.log.ID)()
	f.launch.roles = roles
	err := f.introduce(f.watchSlowSteps(ctx, f.launch.log.ID), f.launch)
	f.verified = err == nil
	return err
}

// verifyResume has nothing to do. The run is at the terminal already, or the command has called VerifyResume.
func (*Foreground) verifyResume(context.Context, run.ID, ...string) error { return nil }

// Wait returns the run's status once the run has stopped and has no work left. If
// another process abandons the run, the host takes it over, unless only a plan was requested and the run has one.
// Only one goroutine may call Wait and HasWork.
func (f *Foreground) Wait(ctx context.Context) (status report.Status, err error) {
	l := f.launch
	for {
		if f.awaited = f.latestSession(); f.awaited != nil { // There is none if the run had no work to resume.
			if <-f.awaited.done; f.awaited.err != nil {
				return status, f.awaited.err
			}
		}
		if more, err := f.HasWork(ctx); err != nil {
			return status, err
		} else if status, err = l.log.Status(ctx); err != nil || !more || l.request.PlanOnly && len(status.Tasks) > 0 {
			return status, err
		}
		if err := f.tryResume(ctx, Request{ID: l.log.ID}); err != nil {
			return status, err
		}
	}
}

// HasWork reports whether there is a reason to call Wait again: the run has been
// resumed since Wait returned, in this process or another, or it needs resuming. If a resume has failed, and a
// person has been asked about that, the next try is theirs.
func (f *Foreground) HasWork(ctx context.Context) (bool, error) {
	// The log is read first, so that a session which begins and ends meanwhile is not missed.
	unfinished, err := f.unfinished(ctx)
	if unfinished && f.serving && f.asksToResume(ctx, f.launch.log.ID) {
		unfinished = false
	}
	return unfinished || f.latestSession() != f.awaited, err
}

// unfinished reports whether the run is live or needs resuming.
func (f *Foreground) unfinished(ctx context.Context) (unfinished bool, err error) {
	err = f.launch.log.View(ctx, func(s *run.State) { unfinished = s.Live || s.NeedsResume(time.Now()) })
	return unfinished, err
}

func (f *Foreground) latestSession() *session {
	defer f.lock(f.launch.log.ID)()
	return f.latest
}

func (f *Foreground) includes(id run.ID) bool { return f.launch != nil && f.launch.log.ID == id }

func (f *Foreground) launchFor(ctx context.Context, r Request) (*launch, error) {
	if !f.includes(r.ID) || !r.onlyResumes() {
		return nil, run.Refusal("this process works on one run only, and can only resume it: to start runs or resume others, use `symphony serve`")
	}
	if !f.serving || f.latestSession() == nil {
		return f.launch, nil
	}
	if status, err := f.launch.log.Status(ctx); err != nil || status.Live { // Following a run needs no settings.
		return f.launch, err
	}
	l, err := f.currentLaunch(ctx, r)
	if err == nil {
		l.request.PersonAtHand, l.request.PullRequest = f.launch.request.PersonAtHand, f.launch.request.PullRequest
	}
	return l, err
}

func (f *Foreground) prepare(ctx context.Context, l *launch) (open bool, err error) {
	if f.latest != nil {
		if needed, err := f.needsNewSession(ctx, l); err != nil || !needed {
			return false, err
		}
		l.opened.Plan = nil // The run may have revised its written plan since the first session.
	}
	if l != f.launch {
		if err := attachStore(ctx, l.engine, f.Store); err != nil {
			return false, err
		}
		if err := l.locate(ctx); err != nil {
			return false, err
		}
	}
	if f.verified {
		f.verified = false
		return true, nil
	}
	return true, f.introduce(ctx, l)
}

// introduce shows the run's heading, and verifies the sandbox and the agents, unless the run is live.
func (f *Foreground) introduce(ctx context.Context, l *launch) error {
	status, err := l.log.Status(ctx)
	if err != nil {
		return err
	}
	if err := l.log.View(ctx, func(s *run.State) { f.shownSeq = s.Seq }); err != nil {
		return err
	}
	if status.Live { // launch.open then either finds the owner alive, or replaces it.
		return nil
	}
	f.terminal.Heading(l.created, l.opened.Rules.Toolchain, f.shownSeq > 0)
	return f.verifySandboxAndAgents(ctx, l)
}

// needsNewSession reports whether the run has work that the latest session does not cover. If the
// run has stopped, it first waits for that session to end, so that sessions never overlap.
func (f *Foreground) needsNewSession(ctx context.Context, l *launch) (bool, error) {
	select {
	case <-f.latest.done:
	default:
		if status, err := f.launch.log.Status(ctx); err != nil || status.Live {
			return false, err
		}
		<-f.latest.done
	}
	if f.latest.err != nil {
		return false, f.latest.err
	}
	// Several callers may see that the run needs resuming. A late caller must not restart a run that has ended again.
	unfinished, err := f.unfinished(ctx)
	return unfinished || l.pushed != "" || l.request.mustGoOn, err
}

// verifySandboxAndAgents shows how agents are confined and who pays for each, and offers to install what is missing.
func (f *Foreground) verifySandboxAndAgents(ctx context.Context, l *launch) error {
	confinement, err := l.Confinement()
	if missing, ok := errors.AsType[*pinned.Missing](err); ok {
		if err = f.terminal.OfferInstall(ctx, missing, "Symphony confines agents and gates with", err); err == nil {
			confinement, err = l.Confinement()
		}
	}
	if err != nil {
		return err
	}
	f.terminal.Field("sandbox", confinement)
	l.engine.Agents.OnReady = func(name, about string) { f.terminal.Field("agent", name+": "+about) }
	return l.verifyAgents(ctx, func(missing *pinned.Missing) error {
		return f.terminal.OfferInstall(ctx, missing, "Symphony drives that agent through", missing)
	})
}

func (f *Foreground) showSlowStep(_ run.ID, text string) { f.terminal.Field("still", text) }

// discard keeps the first launch, which shares its memory with the host.
func (f *Foreground) discard(l *launch) {
	if l != f.launch {
		l.engine.Memory.Close()
	}
}

// resumed asks a person only if there is a dashboard. Otherwise the command ends, and shows the error.
func (f *Foreground) resumed(ctx context.Context, id run.ID, err error) (shown bool) {
	if !f.serving || !f.includes(id) || err == nil || errors.Is(err, run.ErrLate) {
		return false
	}
	f.terminal.Field("note", "the run cannot resume: "+f.Masker.Mask(err.Error()))
	return f.askToResume(ctx, id, err) == nil && f.asksToResume(ctx, id)
}

func (f *Foreground) notifyFailed(err error) { f.terminal.Field("note", err.Error()) }

func (f *Foreground) watch(l *launch, owned bool) (finish func(error)) {
	s := &session{done: make(chan struct{})}
	f.latest = s
	finishShowing := f.terminal.Follow(f.ctx, f.shownSeq, owned)
	return func(err error) {
		defer close(s.done)
		f.discard(l)
		// A shared store takes the run from a process that sleeps for long. Wait then resumes or follows it.
		if errors.Is(err, store.ErrDeposed) {
			err = nil
		}
		if s.err = finishShowing(err); s.err != nil {
			f.cancel() // The process is about to exit with the error, so nothing may resume the run.
		}
	}
}
