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

func (chooseBranch) apply(ctx context.Context, l *reconciliation) (err error) {
	if l.Base == "" {
		if l.Base, err = l.baseOfRun(ctx); err != nil {
			return err
		}
	}
	stem := l.settings.BranchFor(string(l.Run), cmp.Or(slug(l.Ticket.Key, 2), string(l.Run)), cmp.Or(slug(firstLine(l.run.Goal), 5), "change"))
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		tip, err := l.fetch(ctx, name)
		if err != nil {
			return err
		}
		if tip == "" || tip == l.run.Head {
			l.Branch = name
			return nil
		}
	}
}

// baseOfRun returns the base branch for a run that was started at a terminal. Unless the settings name a
// base, that is the branch on which the run began, if the remote has it.
func (l *reconciliation) baseOfRun(ctx context.Context) (string, error) {
	name := strings.TrimPrefix(l.run.BaseName, l.Remote.Name+"/")
	if l.settings.Base == "" && name != "HEAD" && !strings.ContainsAny(name, " ~^:?*[\\{") {
		if tip, err := l.fetch(ctx, name); err != nil || tip != "" {
			return name, err
		}
	}
	return l.baseBranch(ctx)
}

// pushBranch pushes the run's head. It never forces the push.
type pushBranch struct{}

func (pushBranch) apply(ctx context.Context, l *reconciliation) error {
	if err := l.Remote.Push(ctx, l.run.Head, l.Branch, l.run.userCommits); err != nil {
		return err
	}
	l.Pushed, l.PushedAt = l.run.Head, l.now
	return nil
}

// adoptCommits resumes the run on top of commits that a person pushed, which puts them through the gates.
type adoptCommits struct{ tip change.Commit }

func (a adoptCommits) apply(ctx context.Context, l *reconciliation) error {
	return l.Runs.Adopt(ctx, l.Run, a.tip)
}

// mergeIn tells the run to merge a remote branch, which is either the pull request's base or its own branch.
// The result goes through the gates.
type mergeIn struct {
	tip    change.Commit
	branch string
	base   bool
}

func (m mergeIn) apply(ctx context.Context, l *reconciliation) error {
	fork, err := l.Repo.MergeBase(ctx, l.run.Head, m.tip)
	if err != nil {
		return err
	}
	return postInput{run.MergeOrdered{
		Head: l.run.Head, Theirs: change.Change{Before: fork, After: m.tip}, Name: l.Remote.Name + "/" + m.branch, Base: m.base,
	}}.apply(ctx, l)
}

// openPull opens the pull request.
type openPull struct{}

func (openPull) apply(ctx context.Context, l *reconciliation) error {
	p, err := l.pullSpec(ctx)
	if err != nil {
		return err
	}
	pull, err := l.Forge.OpenPull(ctx, p)
	if err == nil {
		l.PullNumber, l.PullURL, l.BodySeq, l.Draft = pull.Number, pull.URL, l.run.seq, p.Draft
	}
	return err
}

// updatePull brings the pull request's body and draft flag up to date.
type updatePull struct{}

func (updatePull) apply(ctx context.Context, l *reconciliation) error {
	p, err := l.pullSpec(ctx)
	if err != nil {
		return err
	}
	draft := p.Draft
	p.Draft = l.draftFlag()
	if err = l.Forge.UpdatePull(ctx, *l.pull, p); err == nil {
		l.BodySeq, l.Draft = l.run.seq, draft
	}
	return err
}
