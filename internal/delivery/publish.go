package delivery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// nameBranch settles the remote branch and its base, before anything is pushed.
type nameBranch struct{}

func (nameBranch) take(ctx context.Context, l *look) (err error) {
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

// baseOfRun prefers the branch that a run at a terminal began on, if the remote has it.
func (l *look) baseOfRun(ctx context.Context) (string, error) {
	name := strings.TrimPrefix(l.run.BaseName, l.Remote.Name+"/")
	if l.settings.Base == "" && name != "HEAD" && !strings.ContainsAny(name, " ~^:?*[\\{") {
		if tip, err := l.fetch(ctx, name); err != nil || tip != "" {
			return name, err
		}
	}
	return l.baseBranch(ctx)
}

type push struct{}

func (push) take(ctx context.Context, l *look) error {
	if err := l.Remote.Push(ctx, l.run.Head, l.Branch, l.run.origin); err != nil {
		return err
	}
	l.Pushed, l.PushedAt = l.run.Head, l.now
	return nil
}

// adopt moves the run's branch up to commits that a person pushed. Resuming the
// run then puts them through the gates.
type adopt struct{ tip change.Commit }

func (a adopt) take(ctx context.Context, l *look) error {
	// It is there already if a kill came after the move. Commits added locally go first.
	if err := l.Engine.CatchUpBranch(ctx, l.Run, []change.Commit{"", l.run.Head}, a.tip); err != nil {
		return err
	}
	return resume{}.take(ctx, l)
}

// mergeIn has the run merge a branch of the remote, through its gates.
type mergeIn struct {
	tip    change.Commit
	branch string
	base   bool
}

func (m mergeIn) take(ctx context.Context, l *look) error {
	fork, err := l.Engine.Repo.MergeBase(ctx, l.run.Head, m.tip)
	if err != nil {
		return err
	}
	return post{run.MergeOrdered{
		Head: l.run.Head, Theirs: change.Change{Before: fork, After: m.tip}, Name: l.Remote.Name + "/" + m.branch, Base: m.base,
	}}.take(ctx, l)
}

type propose struct{}

func (propose) take(ctx context.Context, l *look) error {
	p, err := l.proposal(ctx)
	if err != nil {
		return err
	}
	pull, err := l.Forge.Propose(ctx, p)
	if err == nil {
		l.Pull, l.PullURL, l.Described, l.Draft = pull.Number, pull.URL, l.run.seq, p.Draft
	}
	return err
}

// revise brings the pull request's body up to date.
type revise struct{}

func (revise) take(ctx context.Context, l *look) error {
	p, err := l.proposal(ctx)
	if err != nil {
		return err
	}
	draft := p.Draft
	if draft == l.Draft {
		p.Draft = l.pull.Draft
	}
	if err = l.Forge.Revise(ctx, *l.pull, p); err == nil {
		l.Described, l.Draft = l.run.seq, draft
	}
	return err
}
