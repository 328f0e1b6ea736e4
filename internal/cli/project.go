package cli

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/launch"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// project reads its settings from the file given, or else from the user's checkout.
func (a *app) project(settingsFile string) launch.Project {
	return launch.Project{Dir: a.dir, SettingsFile: settingsFile, Environ: a.environ}
}

func (a *app) repo(ctx context.Context) (*git.Repo, error) { return git.Open(ctx, a.dir, a.environ) }

// withRuns calls do with the repository's runs, and makes no store if there is none.
func (a *app) withRuns(ctx context.Context, do func(*store.Store, []run.ID) error) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	if !store.Exists(launch.StoreDir(repo)) {
		return do(nil, nil)
	}
	s, err := store.Open(ctx, launch.StoreDir(repo))
	if err != nil {
		return err
	}
	defer s.Close()
	ids, err := s.Runs(ctx)
	if err != nil {
		return err
	}
	return do(s, ids)
}

// withRun calls do with the log of a run that exists.
func (a *app) withRun(ctx context.Context, id string, do func(*store.Log) error) error {
	return a.withRuns(ctx, func(s *store.Store, ids []run.ID) error {
		if !slices.Contains(ids, run.ID(id)) {
			return launch.NoSuchRun(run.ID(id), ids)
		}
		return do(s.Log(run.ID(id)))
	})
}
