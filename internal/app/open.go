package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/symphony/symphony/internal/app/notify"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// open makes this process the owner of the run, and creates the run if it is new. It
// returns [store.ErrOwned] if the run is live elsewhere.
func (l *launch) open(ctx context.Context) (*store.Owner, error) {
	if err := l.log.Reap(ctx); err != nil {
		return nil, err
	}
	var b branchState
	if err := l.log.View(ctx, func(s *run.State) { l.seqAtOpen, b = s.Seq, branchStateOf(s, l.created.Base) }); err != nil {
		return nil, err
	}
	if b.runExists && l.request.Key != "" {
		return nil, idInUse(l.log.ID)
	}
	inputs, createBranch, err := l.syncBranch(ctx, b)
	if err != nil {
		return nil, err
	}
	warnings, err := l.checkoutNotices(ctx)
	if err != nil {
		return nil, err
	}
	inputs = append(inputs, warnings, run.SetNotices{About: "launch", Texts: l.notices}, l.opened)
	owner, err := l.own(ctx, inputs)
	if err != nil {
		return nil, err
	}

	// These steps come after the store's transaction, so that a refused request leaves no ref behind. If the
	// process is killed before them, the next open does them.
	err = l.shareFiles(ctx)
	if err == nil {
		err = l.Repo.SetRef(ctx, runref.Prefix(l.log.ID)+"base", l.created.Base)
	}
	if err == nil {
		err = l.markNewRun(ctx)
	}
	if err == nil && createBranch {
		err = l.Repo.MoveRef(ctx, runref.Branch(l.log.ID), "", b.head)
	}
	if err != nil {
		_ = owner.Release(ctx) // The first error is the one that matters.
		return nil, err
	}
	return owner, nil
}

// own records the inputs that open the run, in the transaction that makes this process its owner. The same
// transaction creates the run, or else checks once more that the request fits it.
func (l *launch) own(ctx context.Context, inputs []run.Input) (*store.Owner, error) {
	forNew := slices.Concat([]run.Input{l.created}, inputs)
	if l.request.Key != "" {
		owner, err := l.log.Create(ctx, l.identity, forNew)
		if errors.Is(err, store.ErrTaken) {
			err = idInUse(l.log.ID)
		}
		return owner, err
	}
	forExisting := slices.Concat([]run.Input{run.Provided{Check: l.refuseMismatch}}, inputs)
	if l.request.mustGoOn {
		forExisting = append(forExisting, run.Provided{Check: l.refuseSpentBudget})
	}
	return l.log.Own(ctx, func(s *run.State) []run.Input {
		if s.Seq == 0 {
			return forNew
		}
		return forExisting
	})
}

// checkoutNotices returns the warnings about the user's checkout. A run that is resumed gets no new ones, and
// keeps those that still hold.
func (l *launch) checkoutNotices(ctx context.Context) (notices run.SetNotices, err error) {
	notices.About = "checkout"
	var earlier []string
	if err := l.log.View(ctx, func(s *run.State) { earlier = s.NoticesAbout(notices.About) }); err != nil {
		return notices, err
	}
	resumed := l.seqAtOpen > 0
	if !resumed || len(earlier) > 0 {
		notices.Texts, err = CheckoutWarnings(ctx, l.Repo)
	}
	notices.Texts = slices.DeleteFunc(notices.Texts, func(text string) bool { return resumed && !slices.Contains(earlier, text) })
	return notices, err
}

// syncBranch compares the run's branch with the run's log, before the run is opened. If people have added
// commits, it returns the input that adopts them. It also reports whether the branch must be created.
//
// The branch moves before the log records the move. If the process is killed in between, the next call finds
// the commits on the branch and adopts them.
func (l *launch) syncBranch(ctx context.Context, b branchState) (inputs []run.Input, create bool, err error) {
	id, exchange := l.log.ID, l.engine.Exchange
	if b.live {
		return nil, false, nil
	}
	if err := exchange.PublishHead(ctx, id, l.created.Base, b.head); err != nil {
		return nil, false, err
	}
	if l.Store.Shared() { // Another machine may have landed commits.
		if err := l.fastForward(ctx, id, b.formerHeads, b.head); err != nil {
			return nil, false, err
		}
	}
	// An unfinished landing reads the branch itself, since only it can tell its own commit from a person's.
	if b.landing || l.opened.PlanOnly {
		return nil, false, nil
	}
	if l.pushed != "" {
		if err := l.takePushed(ctx, b.head, l.pushed); err != nil {
			return nil, false, err
		}
	}
	var newBase change.Commit
	if b.replacesBase {
		if newBase, err = l.moveToBaseTip(ctx, b.head); err != nil {
			return nil, false, err
		}
	}
	tip, err := l.Repo.Ref(ctx, runref.Branch(id))
	if err != nil || !b.runExists || tip == "" || tip == b.head {
		return nil, tip == "", err
	}
	moved, err := l.engine.AddedCommits(ctx, id, b.head, tip)
	if err != nil {
		return nil, false, err
	}
	if moved.Base = tip == newBase; !moved.Base {
		return []run.Input{moved}, false, exchange.Publish(ctx, l.log, tip)
	}
	l.created.Base = tip // The new base may have other gates.
	return []run.Input{moved}, false, cmp.Or(exchange.PublishUsers(ctx, l.log, change.Change{Before: b.head, After: tip}), l.deriveRules(ctx))
}

// moveToBaseTip moves the run's branch from head to the tip of its base branch, and returns that tip. It returns ""
// if the base branch has not moved on from head. It leaves alone a branch that a person has added commits to.
func (l *launch) moveToBaseTip(ctx context.Context, head change.Commit) (change.Commit, error) {
	r, err := l.readBase(ctx, l.log.ID)
	if err != nil {
		return "", err
	}
	found, err := l.engine.CompareWithBase(ctx, r)
	if err != nil || found.Problem != "" || found.Theirs.Before != head { // The run's own look reports a problem.
		return "", err
	}
	return found.Tip, l.fastForward(ctx, l.log.ID, []change.Commit{"", head}, found.Tip)
}

// takePushed moves the run's branch from head to a commit that a person pushed. It leaves the branch
// alone if the run or a local commit has moved it elsewhere. Delivery then merges the two.
func (l *launch) takePushed(ctx context.Context, head, pushed change.Commit) error {
	if ahead, err := l.Repo.IsAncestor(ctx, head, pushed); err != nil || !ahead {
		return err
	}
	return l.fastForward(ctx, l.log.ID, []change.Commit{"", head}, pushed)
}

// shareFiles copies the settings and the attachments into a shared store, for workers to read.
func (l *launch) shareFiles(ctx context.Context) error {
	if !l.Store.Shared() {
		return nil
	}
	files := l.log.Files()
	// An empty file would not replace an earlier copy.
	err := cmp.Or(store.WriteFile(files.Settings(), []byte(cmp.Or(l.Settings.Text, "\n"))), l.log.Copy(files.Settings()).Update(ctx))
	for _, name := range l.created.Attachments {
		err = cmp.Or(err, l.log.Copy(files.Attachment(name)).Update(ctx))
	}
	return err
}

// drive has the engine work on the run until it stops, and sends the notifications that the settings ask for.
func (l *launch) drive(ctx context.Context, owner *store.Owner, notifier notify.Notifier) error {
	defer notifier.Follow(ctx, l.log, l.seqAtOpen)()
	return l.engine.Drive(jobContext(ctx, l.log), owner)
}

// jobContext returns the context for a run's jobs. They give up on a silent git remote once ctx ends or the run is
// cancelled. The work then stays on this machine, and is pushed when the run resumes.
func jobContext(ctx context.Context, log *store.Log) context.Context {
	return git.WithStopping(ctx, func() (cancelled bool) {
		_ = log.View(ctx, func(s *run.State) { // The engine gets the same error, and reports it.
			cancelled = s.End.Status == run.RunCancelled || s.Halt != nil && s.Halt.Status == run.RunCancelled
		})
		return cancelled || ctx.Err() != nil
	})
}
