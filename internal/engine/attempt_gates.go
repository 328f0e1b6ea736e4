package engine

import (
	"context"
	"io"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
)

// runGates answers the agent's call of run_gates. It builds a candidate from the agent's files as they are now, and
// runs the gates on it in a workspace for gates. Nothing else of the agent's reaches them, so their passes count for
// the real candidate too. The commit stays on this machine, and no event names it.
func (a *attempt) runGates(call context.Context) (report string, passed bool, err error) {
	a.post(run.GatesCalled{Job: a.ID})
	defer a.post(run.GatesReturned{Job: a.ID})
	// The end of the call or of the job interrupts setup, gates and waiting, but not git.
	ctx := a.uncancelled()
	stop, cancel := context.WithCancel(a.stop)
	defer cancel()
	defer context.AfterFunc(call, cancel)()

	edit := change.Change{Before: a.start.Tree.Before}
	if edit.After, err = a.checkout.Snapshot(ctx, edit.Before); err != nil {
		return "", false, err
	}
	hasSecret, err := a.learnSecrets(ctx, edit) // From now on, the gates' output is masked.
	if err != nil {
		return "", false, err
	}
	var order run.VerifyStarted
	a.view(func(s *run.State) { order = s.GatesFor(s.Task(a.Task), edit.Before) })
	order.Parts = []run.Part{{Task: a.Task, Change: edit}}
	built, _, err := a.buildCandidate(ctx, order)
	if err != nil {
		return "", false, err
	}

	transcript, err := a.openTranscript() // The job's own writer is in use for the agent's output.
	if err != nil {
		return "", false, err
	}
	defer transcript.Close()
	end := slow.Step(stop, "waiting to run the gates, because other agents are running them")
	err = a.agentGates.Acquire(stop, 1)
	if end(); err != nil {
		return "", false, err
	}
	defer a.agentGates.Release(1)
	return a.agentRuns.Run(ctx, a.verificationForAgent(stop, transcript, hasSecret), order, built)
}

// verificationForAgent is [job.verification] for one call of run_gates.
func (a *attempt) verificationForAgent(stop context.Context, output io.Writer, hasSecret bool) *verify.Job {
	j := a.verification()
	j.Stop, j.Checkouts.Output = stop, output
	// A pass names tests, which could repeat a secret. And this machine was chosen for the agent, so it may lack
	// what the gates' labels stand for.
	needsLabels := a.machine != "" && slices.ContainsFunc(a.Settings.Gates, func(g config.Gate) bool { return len(g.Labels) > 0 })
	if hasSecret || needsLabels {
		j.Passes = verify.ReadOnly(j.Passes)
	}
	return j
}
