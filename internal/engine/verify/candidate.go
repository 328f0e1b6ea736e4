package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// candidate is a commit that is being verified so that it can land.
type candidate struct {
	*Job
	order  run.VerifyStarted
	result *run.VerifyEnded
}

// Candidate verifies the commit that was built for an order. The caller sets result's Commit, Files
// and AffectedOnly, and Candidate fills in the rest. It stops at the first setback.
func (j *Job) Candidate(ctx context.Context, order run.VerifyStarted, result *run.VerifyEnded) error {
	c := candidate{j, order, result}
	for _, step := range []func(context.Context) error{c.scanForSecrets, c.checkContractTables, c.announce, c.followBaseGates, c.addFoundGates, c.runGates, c.proveTests} {
		if err := step(ctx); err != nil || result.Setback != nil {
			return err
		}
	}
	return nil
}

// announce tells the rules of the commit, so that the next candidate can be built on it while its gates run.
func (c candidate) announce(context.Context) error {
	c.Post(run.CandidateBuilt{Job: c.ID, Commit: c.result.Commit})
	return nil
}

// change returns what the candidate adds to the commit that it is built on.
func (c candidate) change() change.Change {
	return change.Change{Before: c.order.Onto, After: c.result.Commit}
}

// eachTask visits the tasks whose work is in the candidate.
func (c candidate) eachTask(visit func(*run.Task)) {
	c.View(func(s *run.State) {
		for _, part := range c.order.Parts {
			if t := s.Task(part.Task); t != nil {
				visit(t)
			}
		}
	})
}

// ScopeFiles returns the files whose packages the gates of a candidate cover, or nil if they cover all packages.
func ScopeFiles(order run.VerifyStarted, changed []string) []string {
	if order.Full || len(order.AllowedFailures) > 0 { // A gate's failure stays allowed until it passes in full.
		return nil
	}
	return changed
}

// verifier returns the verifier of the candidate's commit. The caller releases it.
func (c candidate) verifier(ctx context.Context) (*verifier, error) {
	v, err := c.newVerifier(ctx, c.change(), ScopeFiles(c.order, c.result.Files))
	v.affectedOnly = c.result.AffectedOnly
	return v, err
}

// runGates runs the gates and then the acceptance commands, up to the first failure that is not
// allowed. After a gate fails, it looks for the first bad commit. After all pass, it looks for missing tests.
func (c candidate) runGates(ctx context.Context) error {
	hasGates := len(c.result.Files) > 0 && len(c.GateSet.Gates) > 0
	commands := c.acceptanceCommands()
	if !hasGates && len(commands) == 0 {
		return nil
	}
	v, err := c.verifier(ctx)
	if err != nil {
		return err
	}
	defer v.release()
	var failedGate string
	if hasGates {
		failedGate, err = c.firstFailingGate(ctx, v)
	}
	if err == nil && c.result.Setback == nil {
		err = c.runAcceptance(v, commands)
	}
	v.release() // What follows may need a workspace of its own.

	if setupErr, ok := errors.AsType[*workspace.SetupError](err); ok {
		c.result.Setback = &run.Setback{Cause: run.RedGate, Summary: "setup failed on the merged tree", Evidence: c.Checker.Mask(setupErr.Error())}
		return nil
	}
	switch {
	case err != nil:
	case failedGate != "":
		err = c.findCause(ctx, failedGate)
	case hasGates && c.result.Setback == nil && c.Checker.ComparesTests():
		err = c.findMissingTests(ctx, v.tests)
	}
	return err
}

// findCause finds out whether a gate fails without the candidate's own work too.
func (c candidate) findCause(ctx context.Context, gateName string) (err error) {
	failed := c.GateSet.Gates[slices.IndexFunc(c.GateSet.Gates, func(g gatespec.Gate) bool { return g.Name == gateName })]
	var known bool // Earlier commits need not pass a gate that comes with the candidate.
	c.View(func(s *run.State) { known = hasGate(s.GateSet.Toolchain, failed) })
	if known && c.order.LastFull != "" {
		c.result.RedGate = gateName
		c.result.FirstBadCommit, err = c.bisect(ctx, gateName, change.Change{Before: c.order.LastFull, After: c.order.Onto}, c.result.Files)
	}
	if err != nil || c.result.FirstBadCommit != "" {
		return err
	}
	return c.noteIfRedOnBase(ctx, gateName)
}

// firstFailingGate runs the gates until one fails that is not allowed to. It records the setback,
// and returns that gate's name.
func (c candidate) firstFailingGate(ctx context.Context, v *verifier) (string, error) {
	c.result.Coverage = v.coverage
	for _, step := range v.steps(c.result.AffectedOnly) {
		ran, err := v.runCached(ctx, step)
		switch {
		case err != nil:
			return "", err
		case ran.Failure == "":
		case slices.Contains(c.order.AllowedFailures, step.Name):
			c.result.Red = append(c.result.Red, step.Name)
		default:
			c.result.Setback = &run.Setback{Cause: run.RedGate, Evidence: ran.Output, Summary: fmt.Sprintf("gate %s failed on the merged tree: %s", step.Name, ran.Failure)}
			return step.Name, nil
		}
	}
	return "", nil
}

// acceptanceCommand is a command that one task's work must pass.
type acceptanceCommand struct {
	task plan.ID
	run  string
}

func (c candidate) acceptanceCommands() (commands []acceptanceCommand) {
	if c.order.Revert {
		return nil
	}
	c.eachTask(func(t *run.Task) {
		for _, a := range t.Acceptance {
			if a.Run != "" {
				commands = append(commands, acceptanceCommand{t.ID, a.Run})
			}
		}
	})
	return commands
}

// runAcceptance runs the commands until one fails. A pass is never cached, because a command may depend on things
// outside the tree. A command often builds too, so it may change every file that a gate lists under rewrites.
func (c candidate) runAcceptance(v *verifier, commands []acceptanceCommand) error {
	var rewrites []string
	for _, g := range c.GateSet.Gates {
		rewrites = append(rewrites, g.Rewrites...)
	}
	for _, command := range commands {
		ran, err := v.run(gate.Step{Gate: gatespec.Gate{Name: "acceptance of " + string(command.task), Run: command.run, Rewrites: rewrites}})
		if err != nil || ran.Failure != "" {
			c.result.Blamed = command.task
			c.result.Setback = &run.Setback{Cause: run.Unaccepted, Evidence: ran.Output, Summary: "its acceptance failed on the merged tree: " + ran.Failure}
			return err
		}
	}
	return nil
}
