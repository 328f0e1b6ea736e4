package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/agent/loader"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan/workflow"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/run"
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
	// Unconfined is `sandbox: false`, whatever the settings say.
	Unconfined bool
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

// CodeMap opens a repository's code map.
func CodeMap(repo *git.Repo) *codemap.Index {
	return codemap.Open(repo, filepath.Join(StoreDir(repo), "codemap"))
}

// Settings reads the settings as they are now.
func (p Project) Settings(repo *git.Repo) (config.Settings, error) {
	return config.Load(cmp.Or(p.SettingsFile, filepath.Join(repo.Root, config.FileName)), p.SettingsFile != "")
}

// Engine returns an engine that follows the settings as they are now. Close its Memory when done.
func (p Project) Engine(ctx context.Context) (*engine.Engine, error) {
	repo, err := git.Open(ctx, p.Dir, p.Environ)
	if err != nil {
		return nil, err
	}
	settings, err := p.Settings(repo)
	if err != nil {
		return nil, err
	}
	e, err := p.engineWith(repo, settings)
	if err != nil {
		return nil, err
	}
	e.LearnCopiedSecrets(ctx)
	e.Workflows, err = workflow.Load(os.DirFS(repo.Root), run.Rules{Roles: e.Roles.Rules()}.Vocabulary())
	return e, err
}

func (p Project) engineWith(repo *git.Repo, settings config.Settings) (_ *engine.Engine, err error) {
	e := &engine.Engine{Repo: repo, Settings: settings, Environ: p.Environ}
	if e.Roles, err = role.New(settings); err != nil {
		return nil, err
	}
	if e.Home, err = p.Home(); err != nil {
		return nil, err
	}
	if e.Checker, err = check.New(settings); err != nil {
		return nil, err
	}
	e.Checker.RememberSecrets(p.Environ)
	e.Checker.FollowSecrets(func() []string { return credentials.Secrets(p.Environ) })
	e.Code = codeview.View{Index: CodeMap(repo), Contracts: settings.Contracts}
	e.Code.Sensitive = e.Checker.ContainsSecret
	e.Memory = memory.Open(memory.Location{Dir: StoreDir(repo)}, repo, settings.Memory, p.Environ)
	e.Agents = loader.New(settings, p.Environ, e.Home)
	if e.Pool, err = workspace.NewPool(repo, e.Home); err != nil {
		return nil, err
	}
	e.Pool.Host = workspace.Host{Environ: p.Environ, Shared: p.sharedPaths(repo, settings)}
	if !settings.Sandbox.Off && !p.Unconfined {
		e.Sandbox = sandbox.New(settings, sandbox.Folders{Checkout: repo.Root, GitDir: repo.Dir, Home: e.Home}, p.Environ)
		e.Pool.Host.Sandbox, e.Agents.Sandbox = e.Sandbox, e.Sandbox
		for _, secret := range e.Sandbox.Secrets() {
			e.Checker.RememberSecrets([]string{"REGISTRY_PASSWORD=" + secret})
		}
	}
	return e, nil
}

// sharedPaths returns the paths that the user wants commands to use where they are:
// those that the sandbox grants, the files that the settings name, and this program.
func (p Project) sharedPaths(repo *git.Repo, settings config.Settings) []string {
	granted := sandbox.Granted(settings.Sandbox, repo.Root, p.Environ)
	named := slices.DeleteFunc(workspace.CheckoutPaths(repo.Root, settings.Text), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.IsDir()
	})
	if self, err := os.Executable(); err == nil {
		named = append(named, self)
	}
	return slices.Concat(granted.Read, granted.Write, named)
}
