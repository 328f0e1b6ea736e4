package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/symphony/symphony/internal/agent/roster"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/role"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workflow"
	"github.com/symphony/symphony/internal/workspace"
)

func (a *app) getenv(name string) string {
	value, _ := proc.LookupEnv(name, a.environ)
	return value
}

// home is where workspaces and installed adapters live.
func (a *app) home() (string, error) {
	state := a.getenv("XDG_STATE_HOME")
	if state == "" && a.getenv("HOME") != "" {
		state = filepath.Join(a.getenv("HOME"), ".local", "state")
	}
	if state == "" && a.getenv("SYMPHONY_HOME") == "" {
		return "", errors.New("there is nowhere to put workspaces: set SYMPHONY_HOME or HOME")
	}
	return filepath.Abs(cmp.Or(a.getenv("SYMPHONY_HOME"), filepath.Join(state, "symphony")))
}

func (a *app) repo(ctx context.Context) (*git.Repo, error) { return git.Open(ctx, a.dir, a.environ) }

func storeDir(repo *git.Repo) string { return filepath.Join(repo.Dir, "symphony") }

func codeMap(repo *git.Repo) *codemap.Index {
	return codemap.Open(repo, filepath.Join(storeDir(repo), "codemap"))
}

// engine reads the settings: from the file given, or else from the user's checkout.
func (a *app) engine(ctx context.Context, settingsFile string) (*engine.Engine, error) {
	e := &engine.Engine{Environ: a.environ}
	var err error
	if e.Repo, err = a.repo(ctx); err != nil {
		return nil, err
	}
	if e.Settings, err = config.Load(cmp.Or(settingsFile, filepath.Join(e.Repo.Root, config.FileName)), settingsFile != ""); err != nil {
		return nil, err
	}
	if e.Roles, err = role.New(e.Settings); err != nil {
		return nil, err
	}
	if e.Home, err = a.home(); err != nil {
		return nil, err
	}
	if e.Checker, err = check.New(e.Settings); err != nil {
		return nil, err
	}
	if e.Workflows, err = workflow.Load(os.DirFS(e.Repo.Root), run.Rules{Roles: e.Roles.Rules()}.Vocabulary()); err != nil {
		return nil, err
	}
	e.Code = codeview.View{Index: codeMap(e.Repo), Contracts: e.Settings.Contracts}
	e.Memory = memory.Open(storeDir(e.Repo), e.Repo, e.Settings.Memory, a.environ)
	e.Agents = roster.New(e.Settings, a.environ, e.Home)
	e.Pool, err = workspace.NewPool(e.Repo, e.Home)
	return e, err
}

// withRuns calls do with the repository's runs, and makes no store if there is none.
func (a *app) withRuns(ctx context.Context, do func(*store.Store, []run.ID) error) error {
	repo, err := a.repo(ctx)
	if err != nil {
		return err
	}
	if !store.Exists(storeDir(repo)) {
		return do(nil, nil)
	}
	s, err := store.Open(ctx, storeDir(repo))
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
		names := make([]string, len(ids))
		for i, known := range ids {
			if names[i] = string(known); names[i] == id {
				return do(s.Log(known))
			}
		}
		return fmt.Errorf("there is no run %q in this repository%s: `symphony status` lists them", id, document.Suggest(id, names))
	})
}
