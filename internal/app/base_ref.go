package app

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/symphony/symphony/internal/engine/base"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// UseForge names the remote on which pull requests are opened. Runs fetch their base branch with its token.
func (a *App) UseForge(remote *git.Remote) { a.forgeRemote.Store(remote) }

// baseRef returns the branch that the launch's run follows. See [run.Rules.BaseRef].
func (l *launch) baseRef(ctx context.Context) (string, error) {
	r, err := l.readBase(ctx, l.created.ID)
	if err == nil && r.ID == "" {
		r.Branch, err = l.Repo.BranchOf(ctx, cmp.Or(l.request.Base, "HEAD"))
	}
	// The user's local branch may gain commits that they do not want to publish.
	if forge := l.forgeRemote.Load(); l.request.PullRequest && forge != nil && r.Branch.IsLocal() {
		r.Branch = git.TrackingBranch(forge.Name, cmp.Or(l.Settings.GitHub.Base, r.Branch.Short()))
	}
	return string(r.Branch), err
}

// readBase reads what is known of a run's base. The result has no ID if the run does not exist.
func (a *App) readBase(ctx context.Context, id run.ID) (r base.Run, err error) {
	if err := a.Store.Log(id).View(ctx, func(s *run.State) { r = base.RunOf(s) }); err != nil || r.ID == "" {
		return r, err
	}
	// An earlier release recorded only the name. A name such as HEAD or @{u} may mean another branch by now.
	if name := r.StartedFrom; r.Branch == "" && name != "" && name != "HEAD" && name != "@" && !strings.ContainsAny(name, " {") {
		if r.Branch, err = a.Repo.BranchOf(ctx, name); err != nil {
			return r, err
		}
	}
	target, err := a.pullTarget(ctx, id)
	if err != nil || target == "" {
		return r, err
	}
	var remote string
	if r.Branch != "" { // A run that began on no branch follows its pull request's base too.
		remote, _, err = a.Repo.RemoteOf(ctx, r.Branch)
	}
	if forge := a.forgeRemote.Load(); forge != nil {
		remote = forge.Name
	}
	r.Branch = git.TrackingBranch(cmp.Or(remote, a.Settings.GitHub.Remote, "origin"), target)
	return r, err
}

// pullTarget returns the branch into which a run's open pull request goes, or "" if the run has none.
func (a *App) pullTarget(ctx context.Context, id run.ID) (string, error) {
	records, err := a.Store.OpenWorkItems(ctx)
	for _, record := range records {
		var item struct {
			Run  run.ID `json:"run"`
			Base string `json:"base"`
		}
		// Delivery reports a record that cannot be read.
		if json.Unmarshal(record, &item) == nil && item.Run == id && item.Base != "" {
			return item.Base, err
		}
	}
	return "", err
}

// markNewRun records that a run which machines share was created in this clone. Only here does the run follow
// a local base branch.
func (l *launch) markNewRun(ctx context.Context) error {
	if l.engine.Exchange == nil || l.seqAtOpen > 0 {
		return nil
	}
	return l.Repo.SetRef(ctx, runref.BeganHere(l.log.ID), l.created.Base)
}
