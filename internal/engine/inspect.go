package engine

import (
	"context"
	"strings"

	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/contract"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// describe returns what a change is, and what it means for other tasks.
func (e *Engine) describe(ctx context.Context, change run.Change) (run.Work, git.Diff, error) {
	diff, err := e.Repo.Diff(ctx, change)
	if err != nil {
		return run.Work{}, diff, err
	}
	work := run.Work{Change: change, Files: diff.Paths(), Digest: diff.Digest}
	work.Impact, err = e.Code.Impact(ctx, change, diff)
	for symbol, offer := range work.Offers {
		work.Offers[symbol] = run.Offer{Version: offer.Version, Signature: e.Checker.Mask(offer.Signature)}
	}
	return work, diff, err
}

// inspect makes the built-in checks on finished work. installed is the author's
// workspace, if that is still there.
func (j *job) inspect(ctx context.Context, work *run.Work, diff git.Diff, installed proc.Place) error {
	in := check.Input{
		Repo: j.Repo, Change: work.Change, Diff: diff, Gates: j.bar.Gates, Installed: installed,
		Graph: func() (codemap.Graph, error) { return j.Code.Packages(ctx, work.After) },
	}
	j.view(ctx, func(s *run.State) { in.Planned = s.Task(j.Task).ChangesTests })
	findings, err := j.Checker.Run(ctx, in)
	if err != nil {
		return err
	}
	advisories, err := j.audit(ctx, in)
	if err != nil {
		return err
	}
	for _, f := range append(findings, advisories...) {
		switch {
		case f.NotRun:
			j.notice(ctx, f.String())
		case f.Waived != "":
			reason := f.Waived
			f.Remedy, f.Waived = "", ""
			work.Waivers = append(work.Waivers, run.Waiver{Finding: strings.TrimSpace(f.String()), Reason: reason})
		case f.Person:
			work.Concerns = append(work.Concerns, f.String())
		default:
			work.Flaws = append(work.Flaws, f.String())
		}
	}
	return j.checkContracts(ctx, work)
}

func (j *job) audit(ctx context.Context, in check.Input) ([]check.Finding, error) {
	var w *workspace.Workspace
	defer func() {
		if w != nil {
			w.Release()
		}
	}()
	return j.Checker.Audit(ctx, in, func(commit run.Commit) (_ proc.Place, err error) {
		if w == nil {
			if w, err = j.Pool.Acquire(ctx); err != nil {
				return proc.Place{}, err
			}
		}
		return w.Place(j.env), w.Checkout(ctx, commit, commit)
	})
}

func (j *job) checkContracts(ctx context.Context, work *run.Work) error {
	found, err := contract.Check(ctx, j.Code.Index, work.Change, work.Files)
	for _, f := range found.Flaws {
		work.Flaws = append(work.Flaws, f.String())
	}
	for _, f := range found.Breaking {
		work.Breaking = append(work.Breaking, f.String())
	}
	for _, f := range found.Unchecked {
		j.notice(ctx, f.String())
	}
	return err
}

// checkLinks holds a candidate's tables and contracts to agreeing. It cannot be
// asked of one task, since another may change the other side.
func (j *job) checkLinks(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	found, err := contract.Check(ctx, j.Code.Index, run.Change{Before: order.Onto, After: verdict.Commit}, verdict.Files)
	if len(found.Mismatches) > 0 && !order.Revert {
		var evidence []string
		for _, f := range found.Mismatches {
			evidence = append(evidence, f.String())
		}
		verdict.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "a contract and its tables disagree on the merged tree", Evidence: strings.Join(evidence, "\n")}
	}
	return err
}
