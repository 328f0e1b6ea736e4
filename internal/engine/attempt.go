package engine

import (
	"cmp"
	"context"

	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// attempt is a job in which an agent works on a task.
type attempt struct {
	*job
	order run.AttemptStarted
	// ref is where the attempt's work is saved.
	ref   string
	start startingPoint
	// checkout is the agent's workspace. It is nil if the agent ran before a crash or a failure.
	checkout *checkout.Checkout
	// agentRuns runs the gates for the agent.
	agentRuns verify.AgentRuns
}

// attempt has an agent work on the job's task, and saves whatever it wrote. If the agent has already
// run, attempt collects that work.
func (j *job) attempt(ctx context.Context, order run.AttemptStarted) (run.Input, error) {
	a := &attempt{job: j, order: order, ref: runref.Work(j.log.ID, j.Task, order.Attempt)}
	if err := a.useMergedToolchain(ctx); err != nil {
		return nil, err
	}
	if order.Submission != nil {
		return a.checkSubmission(ctx)
	}
	if j.agentStarted {
		return a.collect(ctx)
	}
	return a.run(ctx)
}

func (a *attempt) run(ctx context.Context) (_ run.Input, err error) {
	if a.start, err = a.findStartingPoint(ctx, a.order); err != nil {
		return nil, err
	}
	early := len(a.order.Ahead) > 0
	if conflicts := a.start.BaseConflicts; early && len(conflicts) > 0 {
		return run.EarlyStartFailed{Job: a.ID, Reason: "the work beneath it has conflicts in " + english.List(conflicts)}, nil
	}
	a.noticeKeptBoth(a.Task, a.start.KeptBoth)
	if a.checkout, err = a.checkOutForTask(); err != nil {
		return nil, err
	}
	c := a.checkout
	defer c.Release()
	if early && c.SetupError != nil {
		return run.EarlyStartFailed{Job: a.ID, Reason: "setup failed on the work beneath it"}, nil
	}
	// If setup fails with unlanded work in the tree, that work may be the cause, and the agent is told.
	// It is also told during an outage, which keeps setup from its registry. The turn then fails as a probe does.
	if c.SetupError != nil && a.start.Tree.After == a.order.Onto && !a.providerIsAway() {
		return nil, verify.ExplainSetupError(c.SetupError)
	}
	spec, err := a.turnSpec(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.recordStart(ctx, a.start); err != nil {
		return nil, err
	}
	var writes []string
	a.view(func(s *run.State) { writes = s.Task(a.Task).Writes })
	if err := c.Track(a.ref, a.start.Tree.Before, writes...); err != nil {
		return nil, err
	}
	turn, err := a.takeWatchedTurn(ctx, spec)
	if err != nil {
		return nil, err
	}
	end := slow.Step(ctx, "saving the agent's work")
	after, err := c.Save(ctx)
	end()
	if err != nil {
		return nil, err
	}
	return a.outcome(ctx, turn, savedFiles{after, c.SubmoduleChanges(), c.CommandPlace()})
}

func (a *attempt) providerIsAway() (away bool) {
	a.view(func(s *run.State) {
		pause := s.PauseOf(a.order.Agent)
		away = pause != nil && pause.Cause == run.Away
	})
	return away
}

// takeWatchedTurn takes the agent's turn, with live snapshots of its files while it works.
func (a *attempt) takeWatchedTurn(ctx context.Context, spec turnSpec) (run.Turn, error) {
	stopSnapshots := a.takeLiveSnapshots(ctx)
	defer stopSnapshots()
	return a.takeTurn(ctx, a.checkout, spec)
}

// taskKey identifies a task among all runs.
type taskKey struct {
	run  run.ID
	task plan.ID
}

// checkOutForTask checks out the starting point. It prefers the workspace of the task's previous
// attempt, because the agent's conversation names paths there and the build caches fit.
func (a *attempt) checkOutForTask() (*checkout.Checkout, error) {
	key := taskKey{a.log.ID, a.Task}
	var preferred []int
	if last, ok := a.lastWorkspace.Load(key); ok {
		preferred = []int{last.(int)}
	}
	c, err := a.checkOut(workspace.ForAgents, a.start.Tree, preferred...)
	if err == nil {
		a.lastWorkspace.Store(key, c.Number)
	}
	return c, err
}

// collect returns the outcome of an attempt whose agent started before a crash or a failure of the job.
func (a *attempt) collect(ctx context.Context) (_ run.Input, err error) {
	if a.start, err = a.readStartRecord(); err != nil {
		return nil, err
	}
	end := slow.Step(ctx, "saving the work of an interrupted agent")
	err = a.Pool.Salvage(ctx, a.ref)
	end()
	if err != nil {
		return nil, err
	}
	refs, err := a.Repo.Refs(ctx, a.ref)
	if err != nil {
		return nil, err
	}
	after := cmp.Or(refs[runref.Unredacted(a.ref)], refs[a.ref])
	turn := a.Agents.Recover(a.Reservation.Agent, a.journal)
	if after == "" { // The agent never started, or someone has removed its workspace.
		after, turn.Ending = a.start.Tree.After, run.Crashed
	} else if turn.Patch != "" && a.mayWrite() { // A remote agent returns a patch in place of files.
		// A patch that does not apply counts as a crash, so the task gets another attempt.
		if after, err = a.Repo.ApplyPatch(ctx, a.start.Tree.After, turn.Patch); err != nil {
			after, turn.Ending = a.start.Tree.After, run.Crashed
		}
		if err := a.Repo.SetRef(ctx, a.ref, after); err != nil {
			return nil, err
		}
	}
	submodules, err := a.Pool.SubmoduleChanges(ctx, a.ref)
	if err != nil {
		return nil, err
	}
	return a.outcome(ctx, turn, savedFiles{after, submodules, proc.Place{Env: a.checkouts.Env}})
}

// mayWrite reports whether the task's role and tools let its agent change files.
func (a *attempt) mayWrite() (may bool) {
	a.view(func(s *run.State) {
		t := s.Task(a.Task)
		may = a.Roles[t.Role].Policy(t.Tools).Write
	})
	return may
}
