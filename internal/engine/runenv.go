package engine

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// runEnv is the run environment: what the jobs of one run share in one process, which is the run's
// owner or a worker.
type runEnv struct {
	*Engine
	// log is for reading. Inputs go through submit.
	log *store.Log
	// poster writes to the log, with the rights of the owner or of a worker.
	poster poster
	// machine names this machine in the log. It is empty unless the store is shared.
	machine string
	// team serves the tools that agents call.
	team *team.Server
	// program is the path by which agents run symphony.
	program string
	// abort stops all work and records nothing, for when the log cannot be written. The process that
	// resumes the run treats that as a crash.
	abort context.CancelCauseFunc
	// agentGates limits how many agents' calls of run_gates run at once. The merge queue has a limit of its own,
	// so no candidate waits for an agent.
	agentGates *semaphore.Weighted

	opened      time.Time
	docsIndexed chan struct{}      // closed when indexDocs has ended
	mapWanted   chan change.Commit // the commit for buildCodeMap
}

// poster is a [*store.Owner] or a [*store.Assignment].
type poster interface {
	Post(context.Context, run.Input) (run.Decision, error)
}

// openRunEnv starts the team's server, which the caller closes.
func (e *Engine) openRunEnv(log *store.Log, poster poster, machine string, abort context.CancelCauseFunc) (env *runEnv, err error) {
	env = &runEnv{
		Engine: e, log: log, poster: poster, machine: machine, abort: abort, agentGates: semaphore.NewWeighted(int64(e.Settings.ParallelGates)),
		opened: time.Now(), docsIndexed: make(chan struct{}), mapWanted: make(chan change.Commit, 1),
	}
	if env.program, err = e.linkProgram(); err != nil {
		return nil, err
	}
	if env.team, err = team.Listen(teamLog{env}, e.Settings, e.Environ); err != nil {
		return nil, err
	}
	env.team.Root, env.team.Mask = e.Repo.Root, e.Checker.Mask
	return env, nil
}

// submit gives the rules an input, unless it only repeats what the log has. It first publishes the commits
// that the input names, so that other machines can fetch them.
func (env *runEnv) submit(ctx context.Context, in run.Input) (run.Decision, error) {
	if in, ok := in.(run.Repeatable); ok {
		var isNews bool
		if err := env.log.View(ctx, func(s *run.State) { isNews = in.IsNews(s) }); err != nil || !isNews {
			return run.Decision{}, err
		}
	}
	if env.Exchange != nil {
		if err := env.Exchange.Publish(ctx, env.log, run.Commits(in)...); err != nil {
			return run.Decision{}, err
		}
	}
	return env.poster.Post(ctx, in)
}

// withMachine adds this machine's name to the text of an error, if the run may use several machines.
func (env *runEnv) withMachine(text string) string {
	if env.machine == "" {
		return text
	}
	return "on " + env.machine + ": " + text
}

// teamLog is the run's log as the team's tools use it.
type teamLog struct{ env *runEnv }

func (l teamLog) View(ctx context.Context, read func(*run.State)) error {
	return l.env.log.View(ctx, read)
}

// Post fails only the agent's tool call if the rules panic. People are told too, because the agent may not say so.
func (l teamLog) Post(ctx context.Context, in run.Input) (decision run.Decision, err error) {
	err = panics.Catch(func() (err error) {
		decision, err = l.env.submit(ctx, in)
		return err
	})
	l.env.noticePanic(ctx, err)
	return decision, l.env.maskPanic(err)
}
