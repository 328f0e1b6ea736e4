// Package connect joins a delivery desk to GitHub and Linear: it finds the remote,
// the repository and the tokens.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/github"
	"github.com/symphony/symphony/internal/delivery/linear"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/git"
)

// Reconciler is a delivery desk, and what connects it to GitHub and Linear.
type Reconciler struct {
	*delivery.Reconciler
	project app.Project
	// remote is nil if there is none. github.Repo is empty if it is neither set nor found.
	remote *git.Remote
	github config.GitHub
	// issueHost is the host in the address that --issue gives, if it gives one.
	issueHost string
}

// New has no store yet, and reaches no service.
func New(ctx context.Context, project app.Project, e *engine.Engine, warn func(error)) (*Reconciler, error) {
	d := &Reconciler{project: project, github: e.Settings.GitHub, Reconciler: &delivery.Reconciler{
		Engine: e, Trackers: map[string]delivery.Tracker{}, Warn: warn,
	}}
	return d, d.findRemote(ctx)
}

// findRemote prefers the remote of the repository that the settings name, and then origin.
func (d *Reconciler) findRemote(ctx context.Context) error {
	names, err := d.Engine.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	if wanted := d.github.Remote; wanted != "" && !slices.Contains(names, wanted) {
		return d.Engine.Settings.ErrorAt([]string{"github", "remote"}, "this repository has no remote %q: `git remote` lists them", wanted)
	} else if wanted != "" {
		names = []string{wanted}
	}
	best, found := -1, ""
	for _, name := range names {
		remote, err := d.Engine.Scanner().Remote(ctx, name)
		if err != nil {
			return err
		}
		host, repo := github.ParseRemote(remote.URL)
		rank := 0
		if repo != "" && strings.EqualFold(repo, d.github.Repo) {
			rank = 2
		} else if name == "origin" {
			rank = 1
		}
		if host != github.Host(d.github.URL) {
			repo = ""
		}
		if rank > best {
			best, d.remote, found = rank, remote, repo
		}
	}
	d.github.Repo = cmp.Or(d.github.Repo, found)
	return nil
}

// ReachGitHub makes GitHub the forge if there is a remote to push to, and a tracker if tracks is set.
func (d *Reconciler) ReachGitHub(ctx context.Context, tracks bool) error {
	if d.github.Repo == "" {
		return errors.New("no remote says which GitHub repository this is: write `github: {repo: OWNER/NAME}` in symphony.yaml")
	}
	if err := d.locateAPI(ctx); err != nil {
		return err
	}
	if d.issueHost != "" && !d.github.URLConfigured && d.issueHost != github.Host(d.github.URL) {
		return fmt.Errorf("--issue: that issue is on %s, and this repository is on %s: run Symphony in a checkout of that one, or set `github.url`", d.issueHost, github.Host(d.github.URL))
	}
	token, err := d.token(ctx)
	if err != nil {
		return err
	}
	client, err := github.New(d.github, token)
	if err != nil {
		return err
	}
	if tracks {
		d.Trackers[delivery.GitHub] = client
	}
	if d.remote != nil {
		d.remote.SetFallbackToken(github.Site(d.github.URL), token)
		d.Forge, d.Remote = client, d.remote
	}
	return nil
}

// ReachLinear makes Linear a tracker.
func (d *Reconciler) ReachLinear() error {
	key := d.project.Getenv("LINEAR_API_KEY")
	if key == "" {
		return errors.New("there is no key for Linear: set LINEAR_API_KEY")
	}
	d.Trackers[delivery.Linear] = linear.New(d.Engine.Settings.Linear, key)
	return nil
}

// OnGitHub says that there is a remote, and a repository to open its pull requests in.
func (d *Reconciler) OnGitHub() bool { return d.remote != nil && d.github.Repo != "" }

// Repo is the repository on GitHub, as OWNER/NAME.
func (d *Reconciler) Repo() string { return d.github.Repo }

// ForServer reaches the services that the settings name. It returns the handler of
// their webhooks, and whether there are any tickets or schedules to work on.
func (d *Reconciler) ForServer(ctx context.Context, host *app.Host) (webhooks http.Handler, asked bool, err error) {
	d.Store, d.Host = host.Store, host
	settings := d.Engine.Settings
	asked = settings.GitHub.Configured || settings.Linear.Configured || len(settings.Schedules) > 0
	if settings.GitHub.Configured || asked && d.OnGitHub() {
		err = d.ReachGitHub(ctx, settings.GitHub.Configured)
	}
	if err == nil && settings.Linear.Configured {
		err = d.ReachLinear()
	}
	if err == nil {
		err = d.ValidateTemplates()
	}
	return d.Webhooks(map[string]delivery.Receiver{
		delivery.GitHub: github.Receiver(d.github.Repo, host.Getenv("GITHUB_WEBHOOK_SECRET")),
		delivery.Linear: linear.Receiver(settings.Linear.Team, host.Getenv("LINEAR_WEBHOOK_SECRET")),
	}), asked, err
}

// ForRun reaches the services that one run needs, and returns the ticket that issue names, if any.
func (d *Reconciler) ForRun(ctx context.Context, issue string, pull bool) (delivery.Ref, error) {
	ticket, err := d.parseTicket(issue)
	if err == nil && (ticket.Tracker == delivery.GitHub || d.OnGitHub() || pull && d.remote != nil) {
		err = d.ReachGitHub(ctx, true)
	}
	if err == nil && (ticket.Tracker == delivery.Linear || d.project.Getenv("LINEAR_API_KEY") != "") {
		err = d.ReachLinear()
	}
	return ticket, err
}

// ValidateTemplates finds a misspelt workflow now, and not at six on Monday.
func (d *Reconciler) ValidateTemplates() error {
	settings := d.Engine.Settings
	check := func(e config.RunTemplate, path ...string) error {
		if _, known := d.Engine.Workflows[e.Workflow]; e.Workflow == "" || known {
			return nil
		}
		return settings.ErrorAt(append(path, "workflow"), "unknown workflow %q%s", e.Workflow, document.SuggestOrList(e.Workflow, slices.Sorted(maps.Keys(d.Engine.Workflows))))
	}
	var problems []error
	for i, s := range settings.Schedules {
		problems = append(problems, check(s.RunTemplate, "schedules", fmt.Sprint(i)))
	}
	for i, t := range settings.GitHub.Triggers {
		problems = append(problems, check(t.RunTemplate, "github", "triggers", fmt.Sprint(i)))
	}
	return errors.Join(problems...)
}
