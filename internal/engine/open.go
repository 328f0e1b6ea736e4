package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Open takes a run on, creating it if it is new. It returns [store.ErrOwned] if
// the run is live elsewhere. Pass the owner to [Engine.Drive].
func (e *Engine) Open(ctx context.Context, log *store.Log, created run.Created, opened run.Opened, notices []string) (*store.Owner, error) {
	var known, live, landing bool
	var formerHeads []change.Commit
	head := created.Base
	err := log.Reap(ctx)
	if err == nil {
		err = log.View(ctx, func(s *run.State) {
			if known, live = s.Seq > 0, s.Live; known {
				head = s.Head
			}
			for _, l := range s.Landings {
				formerHeads = append(formerHeads, l.Before)
			}
			for _, j := range s.Jobs {
				_, lands := j.Order.(run.LandStarted)
				landing = landing || lands
			}
		})
	}
	if err == nil && !live {
		err = e.Exchange.PublishHead(ctx, log.ID, created.Base, head)
	}
	if err == nil && !live && log.Shared() {
		err = e.CatchUpBranch(ctx, log.ID, formerHeads, head)
	}
	if err != nil {
		return nil, err
	}
	var inputs []run.Input
	// A landing that was under way reconciles the branch itself.
	var tip change.Commit
	if !live && !landing && !opened.PlanOnly {
		if tip, err = e.Repo.Ref(ctx, runref.Branch(log.ID)); err != nil {
			return nil, err
		}
		if known && tip != "" && tip != head {
			moved, err := e.adopt(ctx, log.ID, head, tip)
			if err != nil {
				return nil, err
			}
			if err := e.Exchange.Publish(ctx, log, tip); err != nil {
				return nil, err
			}
			inputs = append(inputs, moved)
		}
	}
	for _, text := range notices {
		inputs = append(inputs, run.Notice{Text: text})
	}
	owner, err := log.Own(ctx, created, append(inputs, opened)...)
	if err == nil {
		err = e.shareFiles(ctx, log, created)
	}
	if err == nil {
		err = e.Repo.SetRef(ctx, runref.Prefix(log.ID)+"base", created.Base)
	}
	if err == nil && tip == "" && !live && !landing && !opened.PlanOnly {
		err = e.Repo.MoveRef(ctx, runref.Branch(log.ID), "", head)
	}
	if err != nil && owner != nil {
		_ = owner.Release(ctx) // The first error is the one that matters.
	}
	return owner, err
}

// CatchUpBranch moves a run's branch to a head that was made elsewhere, if it is still at one of the former heads.
func (e *Engine) CatchUpBranch(ctx context.Context, id run.ID, formerHeads []change.Commit, head change.Commit) error {
	tip, err := e.Repo.Ref(ctx, runref.Branch(id))
	if err != nil || !slices.Contains(formerHeads, tip) {
		return err
	}
	if worktree, err := e.Repo.CheckedOut(ctx, id.Branch()); err != nil || worktree != "" {
		return cmp.Or(err, fmt.Errorf("%s is checked out in %s, so it cannot take the commits that were made elsewhere: switch that checkout to another branch", id.Branch(), worktree))
	}
	return e.Repo.MoveRef(ctx, runref.Branch(id), tip, head)
}

// KeepBranch gives this clone all that a run has landed, whichever machine did.
func (e *Engine) KeepBranch(ctx context.Context, log *store.Log) error {
	var head change.Commit
	formerHeads := []change.Commit{""}
	err := log.View(ctx, func(s *run.State) {
		for _, l := range s.Landings {
			head, formerHeads = s.Head, append(formerHeads, l.Before)
		}
	})
	if err != nil || head == "" {
		return err
	}
	if err := e.Exchange.Fetch(ctx, log.ID, head); err != nil {
		return err
	}
	return e.CatchUpBranch(ctx, log.ID, formerHeads, head)
}

// shareFiles gives workers the settings to work by, and the attachments to show.
func (e *Engine) shareFiles(ctx context.Context, log *store.Log, created run.Created) error {
	if !log.Shared() {
		return nil
	}
	files := log.Files()
	// An empty file would not replace an earlier one.
	err := cmp.Or(store.WriteFile(files.Settings(), []byte(cmp.Or(e.Settings.Text, "\n"))), log.Copy(files.Settings()).Update(ctx))
	for _, name := range created.Attachments {
		err = cmp.Or(err, log.Copy(files.Attachment(name)).Update(ctx))
	}
	return err
}

// CheckNew refuses an id whose branch could not be made.
func (e *Engine) CheckNew(ctx context.Context, id run.ID) error {
	branches, err := e.Repo.Refs(ctx, "refs/heads/symphony")
	for _, ref := range slices.Sorted(maps.Keys(branches)) {
		name := strings.TrimPrefix(ref, "refs/heads/")
		if name == id.Branch() {
			return fmt.Errorf("the branch %s exists already: choose another --id, or delete the branch", name)
		}
		if strings.HasPrefix(id.Branch(), name+"/") || strings.HasPrefix(name, id.Branch()+"/") {
			return fmt.Errorf("git cannot hold the branch %s beside your branch %s: rename that with `git branch -m %[2]s NEW`", id.Branch(), name)
		}
	}
	return err
}

// adopt accepts commits that a person added to the branch, and nothing else.
func (e *Engine) adopt(ctx context.Context, id run.ID, head, tip change.Commit) (run.BranchMoved, error) {
	added, err := e.Repo.IsAncestor(ctx, head, tip)
	if err != nil {
		return run.BranchMoved{}, err
	}
	if !added {
		return run.BranchMoved{}, fmt.Errorf("the branch %[1]s was rewritten, and no longer has what the run landed: "+
			"keep your version under another name, then `git branch -f %[1]s %[2]s`", id.Branch(), head)
	}
	work, _, err := e.Describe(ctx, change.Change{Before: head, After: tip})
	return run.BranchMoved{Commit: tip, Files: work.Files, Impact: work.Impact}, err
}
