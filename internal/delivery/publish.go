package delivery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// chooseBranch picks the remote branch and the base branch, before the first push. If the name is taken by
// other commits, it adds a number.
type chooseBranch struct{}

func (chooseBranch) apply(ctx context.Context, rc *reconciliation) (err error) {
	if rc.Base == "" {
		if rc.Base, err = rc.baseOfRun(ctx); err != nil {
			return err
		}
	}
	stem := rc.settings.BranchFor(string(rc.Run), cmp.Or(slug(rc.Ticket.Key, 2), string(rc.Run)), cmp.Or(slug(firstLine(rc.run.Goal), 5), "change"))
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		tip, err := rc.fetch(ctx, name)
		if err != nil {
			return err
		}
		if tip == "" || tip == rc.run.Head {
			rc.Branch = name
			return nil
		}
	}
}

// baseOfRun returns the base branch for a run that was started at a terminal. Unless the settings name a
// base, that is the branch on which the run began, if the remote has it.
func (rc *reconciliation) baseOfRun(ctx context.Context) (string, error) {
	name := strings.TrimPrefix(rc.run.BaseName, rc.Remote.Name+"/")
	if rc.settings.Base == "" && name != "HEAD" && !strings.ContainsAny(name, " ~^:?*[\\{") {
		if tip, err := rc.fetch(ctx, name); err != nil || tip != "" {
			return name, err
		}
	}
	return rc.baseBranch(ctx)
}

// pushBranch pushes the run's head. It never forces the push.
type pushBranch struct{}

func (pushBranch) apply(ctx context.Context, rc *reconciliation) error {
	if err := rc.Remote.Push(ctx, rc.run.Head, rc.Branch, rc.run.userCommits); err != nil {
		return err
	}
	rc.Pushed, rc.PushedAt = rc.run.Head, rc.now
	return nil
}

// adoptCommits resumes the run on top of commits that a person pushed, which puts them through the gates.
type adoptCommits struct{ tip change.Commit }

func (a adoptCommits) apply(ctx context.Context, rc *reconciliation) error {
	return rc.Runs.Adopt(ctx, rc.Run, a.tip)
}

// mergeTheirs tells the run to merge the commits that others pushed to its remote branch. The result goes
// through the gates.
type mergeTheirs struct{ tip change.Commit }

func (m mergeTheirs) apply(ctx context.Context, rc *reconciliation) error {
	fork, err := rc.Repo.MergeBase(ctx, rc.run.Head, m.tip)
	if err != nil {
		return err
	}
	return postInput{run.MergeOrdered{
		Head: rc.run.Head, Theirs: change.Change{Before: fork, After: m.tip}, Name: rc.Remote.Name + "/" + rc.Branch,
	}}.apply(ctx, rc)
}

// syncBase asks the run to merge the base branch, with which its pull request conflicts. Only the run's own
// rules merge that branch, so no commit of it is merged twice.
type syncBase struct{}

func (syncBase) apply(ctx context.Context, rc *reconciliation) error {
	// A person may have given the pull request another base. The run reads its base from the stored work item.
	rc.Base = rc.pull.Base
	if err := rc.saveItem(ctx, rc.WorkItem); err != nil {
		return err
	}
	err := postInput{run.Sync{}}.apply(ctx, rc)
	if err == nil {
		rc.SyncedFor = rc.baseTip
	}
	return err
}

// openPull opens the pull request.
type openPull struct{}

func (openPull) apply(ctx context.Context, rc *reconciliation) error {
	p, err := rc.pullSpec(ctx)
	if err != nil {
		return err
	}
	pull, err := rc.Forge.OpenPull(ctx, p)
	if err == nil {
		rc.PullNumber, rc.PullURL, rc.BodySeq, rc.Title, rc.Draft = pull.Number, pull.URL, rc.run.seq, p.Title, p.Draft
	}
	return err
}

// updatePull brings the pull request's title, body and draft flag up to date.
type updatePull struct{}

func (updatePull) apply(ctx context.Context, rc *reconciliation) error {
	p, err := rc.pullSpec(ctx)
	if err != nil {
		return err
	}
	wanted := p
	p.Title, p.Draft = rc.title(wanted.Title), rc.draftFlag()
	if err := rc.Forge.UpdatePull(ctx, *rc.pull, p); err != nil {
		return err
	}
	if rc.BodySeq, rc.Draft = rc.run.seq, wanted.Draft; p.Title == wanted.Title {
		rc.Title = p.Title
	}
	return nil
}
