package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// project returns the project in the current folder. Its settings are in settingsFile, or by default in the
// user's checkout.
func (a *invocation) project(settingsFile string) app.Project {
	return app.Project{Dir: a.dir, SettingsFile: settingsFile, Environ: a.environ, SandboxOptional: a.sandboxOptional}
}

func (a *invocation) repo(ctx context.Context) (*git.Repo, error) {
	return git.Open(ctx, a.dir, a.environ)
}

func settingsFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVar(file, "config", "", "read settings from `FILE`, not from symphony.yaml")
}

// withRuns calls do with the store and the ids of its runs. If there is no store, it creates none, and
// passes nil.
func (a *invocation) withRuns(ctx context.Context, do func(*store.Store, []run.ID) error) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	if !a.project("").HasStore(repo) {
		return do(nil, nil)
	}
	s, err := a.project("").OpenStore(ctx, repo)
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
func (a *invocation) withRun(ctx context.Context, id string, do func(*store.Log) error) error {
	return a.withRuns(ctx, func(s *store.Store, ids []run.ID) error {
		if err := requireRun(ids, id); err != nil {
			return err
		}
		return do(s.Log(run.ID(id)))
	})
}

func findRun(ctx context.Context, s *store.Store, id string) (*store.Log, error) {
	ids, err := s.Runs(ctx)
	if err == nil {
		err = requireRun(ids, id)
	}
	return s.Log(run.ID(id)), err
}

func requireRun(ids []run.ID, id string) error {
	if slices.Contains(ids, run.ID(id)) {
		return nil
	}
	return app.NoSuchRun(run.ID(id), ids)
}
