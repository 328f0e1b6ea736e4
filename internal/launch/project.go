package launch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/symphony/symphony/internal/agent/roster"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/role"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workflow"
	"github.com/symphony/symphony/internal/workspace"
)

// Project is a user's repository and settings.
type Project struct {
	// Dir is any folder of the repository.
	Dir string
	// SettingsFile, if set, is read in place of the checkout's symphony.yaml.
	SettingsFile string
	Environ      []string
	// Pages, if set, is the address beneath which each run has a page.
	Pages string
}

// Getenv returns the value of one of the user's variables.
func (p Project) Getenv(name string) string {
	value, _ := proc.LookupEnv(name, p.Environ)
	return value
}

// Home is where workspaces and installed adapters live.
func (p Project) Home() (string, error) {
	state := p.Getenv("XDG_STATE_HOME")
	if state == "" && p.Getenv("HOME") != "" {
		state = filepath.Join(p.Getenv("HOME"), ".local", "state")
	}
	if state == "" && p.Getenv("SYMPHONY_HOME") == "" {
		return "", errors.New("there is nowhere to put workspaces: set SYMPHONY_HOME or HOME")
	}
	return filepath.Abs(cmp.Or(p.Getenv("SYMPHONY_HOME"), filepath.Join(state, "symphony")))
}

// StoreDir is the folder of all that Symphony records about a repository.
func StoreDir(repo *git.Repo) string { return filepath.Join(repo.Dir, "symphony") }

// CodeMap opens a repository's code map.
func CodeMap(repo *git.Repo) *codemap.Index {
	return codemap.Open(repo, filepath.Join(StoreDir(repo), "codemap"))
}

// Engine reads the settings as they are now, and returns an engine that follows
// them. Close its Memory when done.
func (p Project) Engine(ctx context.Context) (*engine.Engine, error) {
	e := &engine.Engine{Environ: p.Environ}
	var err error
	if e.Repo, err = git.Open(ctx, p.Dir, p.Environ); err != nil {
		return nil, err
	}
	if e.Settings, err = config.Load(cmp.Or(p.SettingsFile, filepath.Join(e.Repo.Root, config.FileName)), p.SettingsFile != ""); err != nil {
		return nil, err
	}
	if e.Roles, err = role.New(e.Settings); err != nil {
		return nil, err
	}
	if e.Home, err = p.Home(); err != nil {
		return nil, err
	}
	if e.Checker, err = check.New(e.Settings); err != nil {
		return nil, err
	}
	if e.Workflows, err = workflow.Load(os.DirFS(e.Repo.Root), run.Rules{Roles: e.Roles.Rules()}.Vocabulary()); err != nil {
		return nil, err
	}
	e.Code = codeview.View{Index: CodeMap(e.Repo), Contracts: e.Settings.Contracts}
	e.Code.Sensitive = e.Checker.Holds
	e.Memory = memory.Open(StoreDir(e.Repo), e.Repo, e.Settings.Memory, p.Environ)
	e.Agents = roster.New(e.Settings, p.Environ, e.Home)
	e.Pool, err = workspace.NewPool(e.Repo, e.Home)
	return e, err
}
