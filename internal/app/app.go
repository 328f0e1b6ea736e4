// Package app builds Symphony's parts from a project's settings, and gives every
// front end one way to start, resume and steer runs.
//
// A [Project] says where the repository and its settings are. [Project.Load] reads them into an [App]. A [Host] works
// on the app's runs: [App.Serve] returns a host for many runs, and [App.Foreground] returns a host for one run at a
// terminal. Both go through [Host.Start], which validates a [Request], verifies the agents, opens the run and hands
// it to the engine. Bad input is refused before anything is recorded.
package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/plan/workflow"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// App is a project with its settings as they were when it was loaded.
type App struct {
	Project
	Repo      *git.Repo
	Settings  config.Settings
	Workflows map[string]plan.Workflow
	// Masker knows the user's secrets, and removes them from text and files.
	Masker *check.Checker
	// Store is nil until [App.UseStore] is called, so that bad input creates no store.
	Store *store.Store

	engine *engine.Engine
}

// Load reads the project's settings and workflows. Close the app when done.
func (p Project) Load(ctx context.Context) (*App, error) {
	repo, err := git.Open(ctx, p.Dir, p.Environ)
	if err != nil {
		return nil, err
	}
	settings, err := p.ReadSettings(repo)
	if err != nil {
		return nil, err
	}
	p.forgeRemote = cmp.Or(p.forgeRemote, new(atomic.Pointer[git.Remote]))
	e, err := p.newEngine(repo, settings)
	if err != nil {
		return nil, err
	}
	e.LearnCopiedSecrets(ctx, settings.Copy)
	if e.Workflows, err = workflow.Load(os.DirFS(repo.Root), run.Rules{Roles: e.Roles.Rules()}.Vocabulary()); err != nil {
		return nil, err
	}
	return &App{Project: p, Repo: repo, Settings: settings, Workflows: e.Workflows, Masker: e.Checker, engine: e}, nil
}

// UseStore opens or creates the store, unless it is open already.
func (a *App) UseStore(ctx context.Context) (err error) {
	if a.Store != nil {
		return nil
	}
	defer slow.Step(ctx, "opening the store")()
	if a.Store, err = a.OpenStore(ctx, a.Repo); err != nil {
		return err
	}
	return attachStore(ctx, a.engine, a.Store)
}

// requireSettingsFile prepares an app whose host reads the settings again. See [Project.ReadSettings].
func (a *App) requireSettingsFile() {
	a.hadSettings = new(atomic.Bool)
	a.hadSettings.Store(a.Settings.Text != "")
}

// Close closes the memory and the store. Stop the app's host first.
func (a *App) Close() error {
	err := a.engine.Memory.Close()
	if a.Store != nil {
		err = errors.Join(err, a.Store.Close())
	}
	return err
}

// Engine returns the app's engine, for `symphony doctor` and for benchmarks, which try its parts one by one.
// Other callers use the fields and methods of the app.
func (a *App) Engine() *engine.Engine { return a.engine }

// Confinement verifies that the sandbox works, and describes it for a person.
func (a *App) Confinement() (string, error) { return a.engine.Confinement() }

// Remote returns one of the user's git remotes. Every push to it is scanned for secrets first.
func (a *App) Remote(ctx context.Context, name string) (*git.Remote, error) {
	return a.engine.Scanner().Remote(ctx, name)
}

// Patch returns a change of a run as a unified diff, cut at limit bytes and with secrets masked.
func (a *App) Patch(ctx context.Context, id run.ID, edit change.Change, limit int) (string, error) {
	return a.engine.Patch(ctx, id, edit, limit)
}

// Brief returns what a task's agent was last told, or would be told now.
func (a *App) Brief(ctx context.Context, id run.ID, task plan.ID) (string, error) {
	return a.engine.TaskBrief(ctx, a.Store.Log(id), task)
}

// FetchCommits fetches those commits of a run that another machine made and this clone lacks.
func (a *App) FetchCommits(ctx context.Context, id run.ID, commits ...change.Commit) error {
	return a.engine.Exchange.Fetch(ctx, id, commits...)
}

// Scope returns the packages of a commit that a change to files affects.
func (a *App) Scope(ctx context.Context, commit change.Commit, files []string) (codeview.Scope, error) {
	return a.engine.Code.Scope(ctx, commit, files)
}

// Learn adds entries to the memory that later runs search.
func (a *App) Learn(ctx context.Context, entries []memory.Entry) error {
	return a.engine.Memory.Learn(ctx, entries)
}

// CleanWorkspaces removes the idle workspaces, after saving what agents left in them.
func (a *App) CleanWorkspaces(ctx context.Context) error {
	_, err := a.engine.Pool.Clean(ctx)
	return err
}

// Workspace is a workspace in which commands run as they would in a run, but outside any run.
type Workspace = verify.DryRun

// SecretsWorkspace takes a workspace for a command that is given secrets, outside any
// run. Its Prepare checks commit out and runs setup. Close it when done.
func (a *App) SecretsWorkspace(ctx context.Context, commit change.Commit, setup []gatespec.SetupStep) (*Workspace, error) {
	return a.engine.DryRunFor(ctx, workspace.ForSecrets, commit, setup)
}

// Refusals returns a reporter that calls found with each thing that the sandbox refuses.
func (a *App) Refusals(found func(run.SandboxRefusal)) refusal.Reporter {
	return a.engine.Refusals(found)
}
