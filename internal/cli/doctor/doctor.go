// Package doctor finds out whether a repository and its machine are ready for a run. It calls no model.
package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
)

// Finding is one result of an examination. For a warning or a failure, Text says how to fix it.
type Finding struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Text    string  `json:"text"`
}

// Verdict is how a finding bears on a run.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning" // A run works, but with some feature or protection missing.
	Failed  Verdict = "failed"
)

// Doctor examines a project.
type Doctor struct {
	Project app.Project
	// SkipGates leaves out setup and the gates, which may take minutes.
	SkipGates bool
	// Found is called with each finding as soon as it is made.
	Found func(Finding)

	// app and engine are nil until the settings have been loaded.
	app     *app.App
	engine  *engine.Engine
	workers []fleet.Worker
	// interrupted returns an error after a signal. Later findings are dropped, since the signal may have
	// caused them.
	interrupted func() error

	refused *refusals
}

// Examine examines all that it can. It skips a subject only if something that the subject needs has failed.
func (d *Doctor) Examine(ctx context.Context) {
	d.interrupted, d.refused = ctx.Err, new(refusals)
	repo, err := git.Open(ctx, d.Project.Dir, d.Project.Environ)
	var head change.Commit
	if err == nil {
		head, err = repo.Resolve(ctx, "HEAD")
	}
	if d.failed("git", err) {
		return
	}
	d.examineGit(ctx, repo, head)
	if d.app, err = d.Project.Load(ctx); d.failed("settings", err) {
		return
	}
	defer d.app.Close()
	d.engine = d.app.Engine()
	d.failed("git", d.app.ValidateBranchName(ctx, run.ID(rand.Text())))
	if d.app.Settings.Text == "" {
		d.report("settings", OK, "there are none, so all is found at each run; `symphony init` writes them down")
	} else {
		d.report("settings", OK, "valid")
	}
	if !syntax.Available {
		d.report("parsers", Warning, "TypeScript, JavaScript and Python files count as wholes, since %v", syntax.ErrUnavailable)
	}
	d.examineStore(ctx)
	d.examineServices(ctx)
	if _, err := d.app.Confinement(); d.failed("sandbox", err) {
		return
	}
	d.examineAgents(ctx, head)
	d.examineCommands(ctx, head)
	d.listRefusals()
}

func (d *Doctor) report(subject string, verdict Verdict, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if d.app != nil {
		text = d.app.Masker.Mask(text)
	}
	if d.interrupted() == nil {
		d.Found(Finding{subject, verdict, text})
	}
}

func (d *Doctor) failed(subject string, err error) bool {
	if err != nil {
		d.report(subject, Failed, "%v", err)
	}
	return err != nil
}

func (d *Doctor) examineGit(ctx context.Context, repo *git.Repo, head change.Commit) {
	who, _ := repo.Author()
	// A trial commit finds a signer that fails or hangs. No ref keeps the commit.
	if _, err := repo.Commit(ctx, head, head, "A trial"); d.failed("git", err) {
		return
	}
	d.report("git", OK, "runs start from %s (%s), and commit as %s", repo.Describe(ctx, "HEAD"), head.Short(), who)
	warnings, err := app.CheckoutWarnings(ctx, repo)
	d.failed("git", err)
	for _, warning := range warnings {
		d.report("git", Warning, "%s", warning)
	}
}

func (d *Doctor) examineStore(ctx context.Context) {
	if !d.Project.HasStore(d.app.Repo) {
		return
	}
	// If the store opens and UseStore still fails, the remote is at fault.
	remoteErr := d.app.UseStore(ctx)
	s := d.app.Store
	if s == nil {
		d.failed("store", remoteErr)
		return
	}
	if !s.Shared() {
		d.report("store", OK, "on this machine, in %s", app.StoreDir(d.app.Repo))
		return
	}
	var err error
	if d.workers, err = s.Workers(ctx); d.failed("store", err) || d.failed("remote", remoteErr) {
		return
	}
	ready := slices.DeleteFunc(slices.Clone(d.workers), func(w fleet.Worker) bool { return w.State != fleet.Ready })
	d.report("store", OK, "on PostgreSQL; workers that are ready: %d", len(ready))
	if x := d.engine.Exchange; x == nil {
		d.report("remote", Warning, "there is none, so no other machine can take part: `git remote add origin URL`")
	} else if !d.failed("remote", x.TryPush(ctx)) {
		d.report("remote", OK, "commits can travel through %s", x.Remote.Name)
	}
}

func (d *Doctor) examineAgents(ctx context.Context, head change.Commit) {
	roles := map[string][]string{} // by agent
	var names []string
	for name, role := range d.engine.Roles {
		for _, agent := range []string{role.Agent, role.LastAgent} {
			if agent != "" {
				names, roles[agent] = append(names, agent), append(roles[agent], name)
			}
		}
	}
	slices.Sort(names)
	d.engine.Agents.OnReady = func(name, about string) { d.report("agent", OK, "%s: %s", name, about) }
	d.engine.Agents.OnRefusal = func(name string, r proc.Refusal) {
		d.app.Refusals(d.refused.add).Watch(proc.Place{}, "the agent "+name).Add(r)
	}
	for _, name := range slices.Compact(names) {
		err := d.requireScript(ctx, head, name)
		if err == nil {
			_, err = d.engine.Agents.Get(ctx, name)
		}
		needed := slices.ContainsFunc(roles[name], func(role string) bool { return !d.engine.Placement().RoleIsRemote(role, d.workers) })
		if err != nil && !needed {
			d.report("agent", Warning, "only workers can run %s, since here: %s", name, strings.TrimPrefix(err.Error(), fmt.Sprintf("agent %q: ", name)))
		} else {
			d.failed("agent", err)
		}
	}
}

var script = regexp.MustCompile(`^\./([\w./-]+)(\s|$)`)

// requireScript returns an error if an agent's command starts a script that no workspace would have.
func (d *Doctor) requireScript(ctx context.Context, head change.Commit, agent string) error {
	named := script.FindStringSubmatch(d.app.Settings.Agents[agent].Command)
	if named == nil || strings.Contains(named[1], "/") { // Setup may create a script in a subfolder.
		return nil
	}
	files, err := d.app.Repo.FS(ctx, head)
	if err != nil {
		return err
	}
	if _, err := fs.Stat(files, named[1]); errors.Is(err, fs.ErrNotExist) && !d.app.Settings.Copy.Match(named[1]) {
		return fmt.Errorf("agent %q: your last commit has no %s, so no workspace would: commit it, or give its whole path", agent, named[1])
	}
	return nil
}
