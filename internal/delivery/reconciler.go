package delivery

import (
	"context"
	"sync"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Reconciler works on the cases of one repository.
type Reconciler struct {
	Engine *engine.Engine
	Store  *store.Store
	// Host is nil beside a run at a terminal. Then nothing is started or reopened.
	Host     Host
	Trackers map[string]Tracker
	// Forge and Remote are nil if branches are to stay local.
	Forge  Forge
	Remote *git.Remote
	// Warn is told of faults that no caller waits for.
	Warn func(error)

	fetching sync.Mutex // Two fetches of one branch would fight over its ref.
	queue    workQueue
}

// Host works on runs.
type Host interface {
	// Start is safe to repeat, and resumes a run that exists.
	Start(ctx context.Context, r app.Request) (run.ID, error)
}

func (d *Reconciler) fetch(ctx context.Context, branch string) (change.Commit, error) {
	d.fetching.Lock()
	defer d.fetching.Unlock()
	return d.Remote.Fetch(ctx, branch)
}

// baseBranch returns the branch that a run is to start from, and to be merged into.
func (d *Reconciler) baseBranch(ctx context.Context) (string, error) {
	if base := d.Engine.Settings.GitHub.Base; base != "" {
		return base, nil
	}
	return d.Forge.DefaultBranch(ctx)
}
