package app

import (
	"context"
	"fmt"

	"github.com/symphony/symphony/internal/run"
)

// service is the mode of `symphony serve`: many runs, which share the host's agent slots and daily budget.
type service struct {
	*Host
	warn func(error)
	// usageChanged wakes the allocator.
	usageChanged chan struct{}
	// resumeOutages counts, for each run, the tries in a row that failed because the git remote was unreachable.
	// Host.mu guards it.
	resumeOutages map[run.ID]int
}

// Serve opens the store, and returns a host for any number of runs. Until it is stopped, the host
// resumes each hosted run that was interrupted or has been answered. Errors that no caller waits
// for go to warn.
func (a *App) Serve(ctx context.Context, warn func(error)) (*Host, error) {
	if err := a.UseStore(ctx); err != nil {
		return nil, err
	}
	a.requireSettingsFile()
	s := &service{warn: warn, usageChanged: make(chan struct{}, 1), resumeOutages: map[run.ID]int{}}
	s.Host = a.newHost(ctx, s)
	s.working.Go(s.poll)
	s.working.Go(s.allocate)
	return s.Host, nil
}

func (*service) includes(run.ID) bool { return true }

func (s *service) notifyFailed(err error) { s.warn(err) }

// launchFor opens each run with the settings as they are now.
func (s *service) launchFor(ctx context.Context, r Request) (*launch, error) {
	return s.currentLaunch(ctx, r)
}

func (s *service) prepare(ctx context.Context, l *launch) (open bool, err error) {
	if live, err := s.passOnIfLive(ctx, l); err != nil || live {
		return false, err
	}
	if err := attachStore(ctx, l.engine, s.Store); err != nil {
		return false, err
	}
	if err := l.locate(ctx); err != nil {
		return false, err
	}
	l.opened.Rules.Hosted = true
	if l.request.mustGoOn {
		if l.dayIsSpent, err = s.dayIsSpent(sharedLimits(&l.Settings)); err != nil {
			return false, err
		}
	}
	if _, err := l.Confinement(); err != nil {
		return false, err
	}
	return true, l.verifyAgents(ctx, nil)
}

// passOnIfLive gives a request to its run, if that is live. It reports whether the run is live afterwards.
func (s *service) passOnIfLive(ctx context.Context, l *launch) (live bool, err error) {
	log := s.Store.Log(l.created.ID)
	if status, err := log.Status(ctx); err != nil || !status.Live {
		return false, err
	}
	if _, err := l.findExisting(ctx); err != nil || l.opened.Plan == nil {
		return true, err
	}
	if err := l.reviseLive(ctx); err != nil {
		return true, err
	}
	status, err := log.Status(ctx)
	return status.Live, err
}

func (s *service) verifyResume(ctx context.Context, id run.ID, roles ...string) error {
	l, err := s.launchFor(ctx, Request{ID: id, OnlyIfNeeded: true})
	if err != nil {
		return err
	}
	defer s.discard(l)
	l.roles = roles
	_, err = s.prepare(ctx, l)
	return err
}

func (s *service) showSlowStep(id run.ID, text string) {
	s.warn(fmt.Errorf("run %s: still %s", id, text))
}

// discard closes the launch's memory. The store is the host's, and stays open.
func (*service) discard(l *launch) { l.engine.Memory.Close() }

func (s *service) watch(l *launch, owned bool) (finish func(error)) {
	watching, stop := context.WithCancel(s.ctx)
	if owned {
		s.working.Go(func() { s.watchUsage(watching, l.log) })
	}
	return func(err error) {
		stop()
		s.discard(l)
		if err != nil && s.ctx.Err() == nil {
			s.warn(fmt.Errorf("run %s: %w", l.created.ID, err))
		}
	}
}
