package app

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/agent/loader"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/proc/sandbox"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// newEngine builds an engine and all its parts from settings. It opens no database.
func (p Project) newEngine(repo *git.Repo, settings config.Settings) (_ *engine.Engine, err error) {
	e := &engine.Engine{Repo: repo, Settings: settings, Environ: p.Environ, ForgeRemote: p.forgeRemote}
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
	if !settings.Sandbox.Off {
		e.Sandbox = sandbox.New(settings, sandbox.Folders{Checkout: repo.Root, GitDir: repo.Dir, Home: e.Home}, p.Environ)
	}
	if e.Sandbox != nil && p.SandboxOptional {
		if _, err := e.Confinement(); err != nil {
			e.Sandbox = nil
		}
	}
	if e.Sandbox != nil {
		e.Pool.Host.Sandbox, e.Agents.Sandbox = e.Sandbox, e.Sandbox
		for _, secret := range e.Sandbox.Secrets() {
			e.Checker.RememberSecrets([]string{"REGISTRY_PASSWORD=" + secret})
		}
	}
	return e, nil
}

// sharedPaths returns the paths that commands use in place, with no copy in their workspace: the paths that
// the sandbox grants, the files that the settings name, and this program.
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

// attachStore gives an engine what comes with a shared store: the shared memory, and a
// git remote through which machines exchange commits. Without a remote, the engine works alone.
func attachStore(ctx context.Context, e *engine.Engine, s *store.Store) error {
	if !s.Shared() {
		return nil
	}
	e.Memory = memory.Open(memory.Location{Server: s.Server()}, e.Repo, e.Settings.Memory, e.Environ)
	names, err := e.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	workers := e.Settings.Workers
	name := cmp.Or(workers.Remote, "origin")
	if workers.Remote == "" && len(names) == 1 {
		name = names[0]
	}
	switch {
	case slices.Contains(names, name):
		e.Exchange, err = remote.NewExchange(ctx, e.Scanner(), name)
		return err
	case len(names) > 0 || workers.Remote != "" || workers.Only:
		return e.Settings.ErrorAt([]string{"workers", "remote"}, "this clone has no remote %q, through which machines would share commits: add it, or name another under `workers.remote`", name)
	}
	return nil
}
