package engine

import (
	"context"
	"time"

	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// site is what the jobs of one run have around them, in its owner or in a worker.
type site struct {
	*Engine
	log runLog
	// machine is the name by which jobs are taken here. It is empty unless the store is shared.
	machine string
	team    *team.Server
	self    string   // this program
	env     []string // what commands see
	// abort ends the work without a word in the log, which is what is left when
	// the log cannot be written. Resuming treats it as a crash.
	abort context.CancelCauseFunc

	opened  time.Time
	indexed chan struct{} // closed once the docs are in memory
	toMap   chan change.Commit
}

// runLog is a log, with the way in which its holder may write to it.
type runLog struct {
	*store.Log
	post     func(context.Context, run.Input) (run.Decision, error)
	exchange *remote.Exchange
}

// Post first publishes the commits that the input names.
func (l runLog) Post(ctx context.Context, in run.Input) (run.Decision, error) {
	if l.exchange != nil {
		if err := l.exchange.Publish(ctx, l.Log, run.Commits(in)...); err != nil {
			return run.Decision{}, err
		}
	}
	return l.post(ctx, in)
}

// openSite returns a site whose team the caller closes.
func (e *Engine) openSite(log runLog, machine string, abort context.CancelCauseFunc) (s *site, err error) {
	log.exchange = e.Exchange
	s = &site{Engine: e, log: log, machine: machine, abort: abort, opened: time.Now(), indexed: make(chan struct{}), toMap: make(chan change.Commit, 1)}
	if s.self, err = e.exposeSelf(); err != nil {
		return nil, err
	}
	s.env = e.commandEnv(s.self)
	if s.team, err = team.Listen(log, e.Settings, e.Environ); err != nil {
		return nil, err
	}
	s.team.Root, s.team.Mask = e.Repo.Root, e.Checker.Mask
	return s, nil
}
