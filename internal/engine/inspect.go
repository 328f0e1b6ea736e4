package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/check/contract"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// Describe returns what a change is, and what it means for other tasks.
func (e *Engine) Describe(ctx context.Context, edit change.Change) (run.Work, git.Diff, error) {
	diff, err := e.Repo.Diff(ctx, edit)
	if err != nil {
		return run.Work{}, diff, err
	}
	work, err := e.describeDiff(ctx, edit, diff)
	return work, diff, err
}

func (e *Engine) describeDiff(ctx context.Context, edit change.Change, diff git.Diff) (run.Work, error) {
	_, err := e.Checker.LearnSecrets(ctx, check.Input{Repo: e.Repo, Change: edit, Diff: diff})
	if err != nil {
		return run.Work{}, err
	}
	work := run.Work{Change: edit, Files: diff.Paths(), Digest: diff.Digest}
	work.Impact, err = e.Code.Impact(ctx, edit, diff)
	for symbol, offer := range work.Exports {
		work.Exports[symbol] = change.Export{Version: offer.Version, Signature: e.Checker.Mask(offer.Signature)}
	}
	return work, err
}

// Patch returns a change of a run for people to read, whichever machine made it.
func (e *Engine) Patch(ctx context.Context, id run.ID, edit change.Change, limit int) (string, error) {
	if err := e.Exchange.Fetch(ctx, id, edit.Before, edit.After); err != nil {
		return "", err
	}
	patch, err := e.Repo.Patch(ctx, edit, nil, limit)
	return e.Checker.Mask(patch), err
}

// examination returns what the checks need to know of a task's change.
func (j *job) examination(ctx context.Context, task plan.ID, edit change.Change, diff git.Diff) check.Input {
	in := check.Input{
		Repo: j.Repo, Change: edit, Diff: diff, Gates: j.bar.Gates,
		Graph: func() (codemap.Graph, error) { return j.Code.Packages(ctx, edit.After) },
	}
	j.view(ctx, func(s *run.State) { in.Base, in.ChangesTests = s.Base, s.Task(task).ChangesTests })
	return in
}

// inspect makes the built-in checks on finished work. installed is the author's
// workspace, if that is still there.
func (j *job) inspect(ctx context.Context, work *run.Work, diff git.Diff, installed proc.Place) error {
	in := j.examination(ctx, j.Task, work.Change, diff)
	in.Installed = installed
	findings, err := j.Checker.Run(ctx, in)
	if err != nil {
		return err
	}
	advisories, err := j.audit(ctx, in)
	if err != nil {
		return err
	}
	blocking, waivers := j.triage(ctx, append(findings, advisories...))
	work.Waivers = waivers
	for _, f := range blocking {
		if f.NeedsApproval {
			work.ApprovalReasons = append(work.ApprovalReasons, f.String())
		} else {
			work.CheckFailures = append(work.CheckFailures, f.String())
		}
	}
	err = j.checkContracts(ctx, work)
	work.Waivable = len(work.CheckFailures) > 0 && !slices.ContainsFunc(blocking, func(f check.Finding) bool { return !f.NeedsApproval && !f.Waivable() })
	return err
}

// triage parts the findings that stop work from those that were waived, and
// tells people of the checks that could not be made.
func (j *job) triage(ctx context.Context, findings []check.Finding) (blocking []check.Finding, waivers []run.Waiver) {
	for _, f := range findings {
		switch {
		case f.NotRun:
			j.notice(ctx, f.String())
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

func (j *job) audit(ctx context.Context, in check.Input) ([]check.Finding, error) {
	var w *workspace.Workspace
	defer func() {
		if w != nil {
			w.Release()
		}
	}()
	return j.Checker.Audit(ctx, in, func(commit change.Commit) (_ proc.Place, err error) {
		if w == nil {
			if w, err = j.Pool.Acquire(ctx, workspace.ForGates); err != nil {
				return proc.Place{}, err
			}
		}
		err = w.Checkout(ctx, commit, commit)
		return j.refusals.Watch(w.Place(j.env), "the audit").Place, err
	})
}

func (j *job) checkContracts(ctx context.Context, work *run.Work) error {
	found, err := contract.Check(ctx, j.Code.Index, work.Change, work.Files)
	for _, f := range found.Errors {
		work.CheckFailures = append(work.CheckFailures, j.Checker.Mask(f.String()))
	}
	for _, f := range found.Breaking {
		work.Breaking = append(work.Breaking, j.Checker.Mask(f.String()))
	}
	for _, f := range found.Unchecked {
		j.notice(ctx, f.String())
	}
	return err
}

// checkLinks holds a candidate's tables and contracts to agreeing. It cannot be
// asked of one task, since another may change the other side.
func (j *job) checkLinks(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	found, err := contract.Check(ctx, j.Code.Index, change.Change{Before: order.Onto, After: verdict.Commit}, verdict.Files)
	if len(found.Mismatches) > 0 && !order.Revert {
		var evidence []string
		for _, f := range found.Mismatches {
			evidence = append(evidence, f.String())
		}
		verdict.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "a contract and its tables disagree on the merged tree", Evidence: strings.Join(evidence, "\n")}
	}
	return err
}
