package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/base"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/run"
)

// How long a look at the base branch waits for a remote that does not answer: if a person asked for it, and if not.
const (
	requestedBasePatience = time.Minute
	basePatience          = 10 * time.Second
)

// CompareWithBase compares a run's head with its base branch, because a person asked.
func (e *Engine) CompareWithBase(ctx context.Context, r base.Run) (base.Comparison, error) {
	return e.compareWithBase(ctx, r, requestedBasePatience)
}

func (e *Engine) compareWithBase(ctx context.Context, r base.Run, patience time.Duration) (base.Comparison, error) {
	comparer := base.Comparer{Repo: e.Repo, Remote: e.remote}
	if e.Exchange != nil {
		comparer.SharedRemote = e.Exchange.Remote.Name
	}
	waited := awake.Start()
	found, err := comparer.Compare(git.WithStopping(ctx, func() bool { return waited.Elapsed() > patience }), r)
	found.Problem = e.Checker.Mask(found.Problem)
	return found, err
}

// remote returns one of the user's remotes. The forge's remote comes with the forge's token.
func (e *Engine) remote(ctx context.Context, name string) (*git.Remote, error) {
	if e.ForgeRemote != nil {
		if forge := e.ForgeRemote.Load(); forge != nil && forge.Name == name {
			return forge, nil
		}
	}
	return e.Scanner().Remote(ctx, name)
}

// checkBase finds out whether the run's base branch has commits that the run's head lacks.
func (j *job) checkBase(ctx context.Context, order run.BaseCheckStarted) (run.Input, error) {
	var r base.Run
	j.view(func(s *run.State) { r = base.RunOf(s) })
	r.Base, r.Head = order.Base, order.Head // The job may be repeated by a later owner, whose Branch counts.
	patience := basePatience
	if order.Requested {
		patience = requestedBasePatience
	}
	found, err := j.compareWithBase(j.stop, r, patience) // It saves no work, so git may be interrupted.
	if err != nil || j.stop.Err() != nil {
		return nil, cmp.Or(err, j.stop.Err())
	}
	checked := run.BaseChecked{Job: j.ID, Name: found.Branch.Short(), Problem: found.Problem}
	if !order.Requested && (found.HasWork || found.NeverPushed) {
		checked.Problem = ""
		return checked, nil
	}
	if found.Theirs.After == "" {
		return checked, nil
	}
	if !order.Requested && j.changesSettings(ctx, found.Theirs) {
		checked.Problem = fmt.Sprintf("%s has moved and changes the gates or the setup in %s, so it is not merged under the old ones: `symphony sync %s` merges it with your settings as they are then",
			checked.Name, config.FileName, j.log.ID)
		return checked, nil
	}

	// The ref keeps the commit from being pruned, if the user rewrites the branch before the merge lands.
	if err := j.Repo.SetRef(ctx, runref.BaseTip(j.log.ID), found.Tip); err != nil {
		return nil, err
	}
	if err := j.Exchange.PublishUsers(ctx, j.log, found.Theirs); remote.IsTransferError(err) {
		checked.Problem = j.Checker.Mask(fmt.Sprintf("%s has moved, but its commits cannot be shared with other machines: `symphony sync %s` tries again (%v)", checked.Name, j.log.ID, err))
		return checked, nil
	} else if err != nil {
		return nil, err
	}
	work, _, err := j.Describe(ctx, found.Theirs)
	checked.Theirs, checked.Impact = found.Theirs, change.Impact{ChangedSymbols: work.ChangedSymbols, Exports: work.Exports}
	return checked, err
}

// changesSettings reports whether a change replaces the gates or the setup with which this process was started.
// The old commands may not work on the new files, and no agent could repair that.
func (e *Engine) changesSettings(ctx context.Context, edit change.Change) bool {
	inUse := func(c change.Commit) bool {
		text, _ := e.Repo.ReadFile(ctx, c, config.FileName) // A missing file stands for the defaults.
		s, err := config.Parse(config.FileName, text)
		return err == nil && reflect.DeepEqual(s.Gates, e.Settings.Gates) && slices.Equal(s.Setup, e.Settings.Setup)
	}
	return !inUse(edit.After) && inUse(edit.Before)
}
