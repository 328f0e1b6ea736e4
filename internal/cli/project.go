package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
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

// withStore calls do with the repository's store, or with nil if there is none. It creates no store.
func (a *invocation) withStore(ctx context.Context, do func(*store.Store) error) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	if !a.project("").HasStore(repo) {
		return do(nil)
	}
	s, err := a.project("").OpenStore(ctx, repo)
	if err != nil {
		return err
	}
	defer s.Close()
	return do(s)
}

// withRun calls do with the log of a run that exists.
func (a *invocation) withRun(ctx context.Context, id string, do func(*store.Log) error) error {
	return a.withStore(ctx, func(s *store.Store) error {
		log, err := findRun(ctx, s, id)
		if err != nil {
			return err
		}
		return do(log)
	})
}

// findRun returns the log of a run, or an error that suggests a similar id. The store may be nil.
func findRun(ctx context.Context, s *store.Store, id string) (*store.Log, error) {
	if s == nil {
		return nil, app.NoSuchRun(run.ID(id), nil)
	}
	log, err := s.Find(ctx, run.ID(id))
	if !errors.Is(err, store.ErrNoRun) {
		return log, err
	}
	ids, err := s.Runs(ctx)
	return nil, cmp.Or(err, app.NoSuchRun(run.ID(id), ids))
}

// noteUnreadable reports a run that cannot be read, for a command that goes on with the other runs.
func (a *invocation) noteUnreadable(cause string) { tui.NewScreen(a.err, a.environ).Note(cause) }
