package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/check/contract"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// CheckWork runs the built-in checks on a task's finished work, and records their findings in work.
// installed is the author's workspace, in which its dependencies are installed. It has no directory
// if that workspace is gone.
func (j *Job) CheckWork(ctx context.Context, task plan.ID, work *run.Work, diff git.Diff, installed proc.Place) error {
	in := j.checkInput(ctx, task, work.Change, diff)
	in.Installed = installed
	findings, err := j.Checker.Run(ctx, in)
	if err != nil {
		return err
	}
	advisories, err := j.audit(ctx, in)
	if err != nil {
		return err
	}
	blocking, waivers := j.triage(append(findings, advisories...))
	work.Waivers = waivers
	if work.ApprovalDigest, err = j.approvalDigest(ctx, work.Change, blocking); err != nil {
		return err
	}
	allWaivable := true
	for _, f := range blocking {
		if f.NeedsApproval {
			work.ApprovalReasons = append(work.ApprovalReasons, f.String())
		} else {
			work.CheckFailures = append(work.CheckFailures, f.String())
			allWaivable = allWaivable && f.Waivable()
		}
	}
	err = j.checkContracts(ctx, work)
	work.Waivable = len(work.CheckFailures) > 0 && allWaivable
	return err
}

// approvalDigest identifies the findings that need approval, and their files before and after a change. It is
// empty if there are none, or if one is not about a file.
func (j *Job) approvalDigest(ctx context.Context, edit change.Change, findings []check.Finding) (string, error) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool { return !f.NeedsApproval })
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f check.Finding) bool { return f.File == "" }) {
		return "", nil
	}
	var files glob.Set
	for _, f := range findings {
		files = append(files, glob.Literal(f.File))
	}
	before, err := j.Repo.Fingerprint(ctx, edit.Before, files)
	if err != nil {
		return "", err
	}
	after, err := j.Repo.Fingerprint(ctx, edit.After, files)
	return workspace.Digest(check.Lines(findings), before, after), err
}

// unwaived leaves out the findings that a person has let through in an earlier attempt at a task.
func (j *Job) unwaived(task plan.ID, findings []check.Finding) []check.Finding {
	j.View(func(s *run.State) { findings = run.Unwaived(s.Task(task), findings) })
	return findings
}

// CheckUnfinished runs the built-in checks on a part of a task's work, and returns the findings that
// the agent has to fix. It leaves out the audit and the contracts, and findings that a person can approve.
func (j *Job) CheckUnfinished(ctx context.Context, task plan.ID, edit change.Change, diff git.Diff) ([]check.Finding, error) {
	findings, err := j.Checker.Run(ctx, j.checkInput(ctx, task, edit, diff))
	return slices.DeleteFunc(j.unwaived(task, findings), func(f check.Finding) bool { return !f.Blocks() || f.NeedsApproval }), err
}

// checkInput returns what the checks need to know about a task's change.
func (j *Job) checkInput(ctx context.Context, task plan.ID, edit change.Change, diff git.Diff) check.Input {
	in := check.Input{
		Repo: j.Repo, Change: edit, Diff: diff, Gates: j.GateSet.Gates,
		Graph: func() (codemap.Graph, error) { return j.Code.Packages(ctx, edit.After) },
	}
	j.View(func(s *run.State) { in.Base, in.ChangesTests = s.Base, s.Task(task).ChangesTests })
	return in
}

// triage separates the findings that block work from those that were waived. It tells people about
// the checks that could not run.
func (j *Job) triage(findings []check.Finding) (blocking []check.Finding, waivers []run.Waiver) {
	for _, f := range findings {
		switch {
		case f.NotRun:
			j.Notice(f.String())
		case f.Waived != "":
			reason := f.Waived
			f.Remedy, f.Waived = "", ""
			waivers = append(waivers, run.Waiver{Finding: f.String(), Reason: reason})
		default:
			blocking = append(blocking, f)
		}
	}
	return blocking, waivers
}

// audit looks for known vulnerabilities in the dependencies that a change adds. It takes a workspace
// only if an audit tool has to run.
func (j *Job) audit(ctx context.Context, in check.Input) ([]check.Finding, error) {
	defer slow.Step(ctx, "auditing the new dependencies")()
	p := j.Checkouts
	var w *workspace.Workspace
	defer func() {
		if w != nil {
			w.Release()
		}
	}()
	return j.Checker.Audit(ctx, in, func(commit change.Commit) (_ proc.Place, err error) {
		if w == nil {
			if w, err = p.Pool.Acquire(ctx, workspace.ForGates); err != nil {
				return proc.Place{}, err
			}
		}
		err = w.Checkout(ctx, commit, commit)
		return p.Refusals.Watch(w.Place(p.Env), "the audit").Place, err
	})
}

// checkContracts records in work the contracts that it makes invalid, and its breaking changes to contracts.
func (j *Job) checkContracts(ctx context.Context, work *run.Work) error {
	found, err := contract.Check(ctx, j.Code.Index, work.Change, work.Files)
	for _, f := range found.Errors {
		work.CheckFailures = append(work.CheckFailures, j.Checker.Mask(f.String()))
	}
	for _, f := range found.Breaking {
		work.Breaking = append(work.Breaking, j.Checker.Mask(f.String()))
	}
	for _, f := range found.Unchecked {
		j.Notice(f.String())
	}
	return err
}

// checkContractTables sends back a candidate in which a contract and its database tables disagree.
// One task's work cannot be checked for that, because another task may change the other side.
func (c candidate) checkContractTables(ctx context.Context) error {
	found, err := contract.Check(ctx, c.Code.Index, c.change(), c.result.Files)
	if err == nil {
		found.Mismatches, err = c.withoutMergedMismatches(ctx, found.Mismatches)
	}
	if len(found.Mismatches) > 0 && !c.order.Revert {
		var evidence []string
		for _, f := range found.Mismatches {
			evidence = append(evidence, f.String())
		}
		c.result.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "a contract and its tables disagree on the merged tree", Evidence: strings.Join(evidence, "\n")}
	}
	return err
}

// scanForSecrets sends back a candidate that adds a secret. Each task's work has passed the same
// check, but a lockfile that was regenerated during the merge can still add one.
func (c candidate) scanForSecrets(ctx context.Context) error {
	if c.result.Commit == c.order.Onto {
		return nil
	}
	message, err := c.Repo.Message(ctx, c.result.Commit)
	if err != nil {
		return err
	}
	in := check.Input{Repo: c.Repo, Change: c.change(), Text: message, Trusted: !c.SharesCommits}
	c.View(func(s *run.State) { in.Base = s.Base })
	if c.order.Merges != "" {
		in.Public = []change.Commit{c.order.Merges}
	}
	findings, err := c.Checker.Leaks(ctx, in)
	if len(findings) > 0 {
		c.result.Commit = c.order.Onto // The log must not name a commit that cannot be pushed.
		c.result.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "the merged tree holds a secret", Evidence: check.Lines(findings)}
	}
	return err
}
