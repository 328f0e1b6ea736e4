// Package connect finds a project's GitHub and Linear services: the remote, the
// repository, the API's address and the tokens. It builds the reconciler that uses them.
//
// It lies under cli because it chooses the trackers and the forge, which import
// delivery, which imports app. Only commands need it.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/github"
	"github.com/symphony/symphony/internal/delivery/linear"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/git"
)

// Services are the trackers and the forge of a project. Each Connect method adds to them.
type Services struct {
	// Trackers are by name: [delivery.GitHub] or [delivery.Linear].
	Trackers map[string]delivery.Tracker

	app *app.App
	// forge is nil if branches stay local.
	forge delivery.Forge
	// remote is nil if the repository has none. github.Repo is empty if it is neither set nor found.
	remote *git.Remote
	github config.GitHub
	// issueHost is the host in the address that --issue gives, if it gives one.
	issueHost string
}

// New finds the remote. It needs no store, and contacts no service.
func New(ctx context.Context, loaded *app.App) (*Services, error) {
	s := &Services{app: loaded, github: loaded.Settings.GitHub, Trackers: map[string]delivery.Tracker{}}
	return s, s.findRemote(ctx)
}

// Reconciler returns a reconciler for the services connected so far. The app's store must be open.
// Errors that no caller waits for go to warn.
func (s *Services) Reconciler(host *app.Host, warn func(error)) *delivery.Reconciler {
	a := s.app
	r := &delivery.Reconciler{
		Repo: a.Repo, Settings: a.Settings, Masker: a.Masker, Store: a.Store,
		Runs: host, People: host, Machine: a, Trackers: s.Trackers, Warn: warn,
	}
	if s.forge != nil {
		r.Forge, r.Remote = s.forge, s.remote
	}
	return r
}

// findRemote prefers the remote of the repository that the settings name, and then origin.
func (s *Services) findRemote(ctx context.Context) error {
	names, err := s.app.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	if wanted := s.github.Remote; wanted != "" && !slices.Contains(names, wanted) {
		return s.app.Settings.ErrorAt([]string{"github", "remote"}, "this repository has no remote %q: `git remote` lists them", wanted)
	} else if wanted != "" {
		names = []string{wanted}
	}
	best, found := -1, ""
	for _, name := range names {
		remote, err := s.app.Remote(ctx, name)
		if err != nil {
			return err
		}
		host, repo := github.ParseRemote(remote.URL)
		rank := 0
		if repo != "" && strings.EqualFold(repo, s.github.Repo) {
			rank = 2
		} else if name == "origin" {
			rank = 1
		}
		if host != github.Host(s.github.URL) {
			repo = ""
		}
		if rank > best {
			best, s.remote, found = rank, remote, repo
		}
	}
	s.github.Repo = cmp.Or(s.github.Repo, found)
	return nil
}

// ConnectGitHub makes GitHub the forge if there is a remote to push to. If asTracker is set, it makes GitHub
// a tracker too.
func (s *Services) ConnectGitHub(ctx context.Context, asTracker bool) error {
	if s.github.Repo == "" {
		return errors.New("no remote says which GitHub repository this is: write `github: {repo: OWNER/NAME}` in symphony.yaml")
	}
	if err := s.locateAPI(ctx); err != nil {
		return err
	}
	if s.issueHost != "" && !s.github.URLConfigured && s.issueHost != github.Host(s.github.URL) {
		return fmt.Errorf("--issue: that issue is on %s, and this repository is on %s: run Symphony in a checkout of that one, or set `github.url`", s.issueHost, github.Host(s.github.URL))
	}
	token, err := s.token(ctx)
	if err != nil {
		return err
	}
	client, err := github.New(s.github, token)
	if err != nil {
		return err
	}
	if asTracker {
		s.Trackers[delivery.GitHub] = client
	}
	if s.remote != nil {
		s.remote.SetFallbackToken(github.Site(s.github.URL), token)
		s.forge = client
		s.app.UseForge(s.remote)
	}
	return nil
}

// ConnectLinear makes Linear a tracker.
func (s *Services) ConnectLinear() error {
	key := s.app.Getenv("LINEAR_API_KEY")
	if key == "" {
		return errors.New("there is no key for Linear: set LINEAR_API_KEY")
	}
	s.Trackers[delivery.Linear] = linear.New(s.app.Settings.Linear, key)
	return nil
}

// OnGitHub reports whether there is a remote to push to, and a GitHub repository to open pull requests in.
func (s *Services) OnGitHub() bool { return s.remote != nil && s.github.Repo != "" }

// Repo returns the repository on GitHub, as OWNER/NAME.
func (s *Services) Repo() string { return s.github.Repo }

// ForServer connects the services that the settings name. It reports whether
// the settings ask for any tickets or schedules to be worked on.
func (s *Services) ForServer(ctx context.Context) (wanted bool, err error) {
	settings := s.app.Settings
	wanted = settings.GitHub.Configured || settings.Linear.Configured || len(settings.Schedules) > 0
	if settings.GitHub.Configured || wanted && s.OnGitHub() {
		err = s.ConnectGitHub(ctx, settings.GitHub.Configured)
	}
	if err == nil && settings.Linear.Configured {
		err = s.ConnectLinear()
	}
	if err == nil {
		err = s.ValidateTemplates()
	}
	return wanted, err
}

// Receivers returns the readers of each service's webhooks, by the service's name.
func (s *Services) Receivers() map[string]delivery.Receiver {
	return map[string]delivery.Receiver{
		delivery.GitHub: github.Receiver(s.github.Repo, s.app.Getenv("GITHUB_WEBHOOK_SECRET")),
		delivery.Linear: linear.Receiver(s.app.Settings.Linear.Team, s.app.Getenv("LINEAR_WEBHOOK_SECRET")),
	}
}

// ForRun connects the services that --issue and --pr need. It returns the ticket that issue names, if any.
func (s *Services) ForRun(ctx context.Context, issue string, pull bool) (delivery.Ref, error) {
	ticket, err := s.parseTicket(issue)
	if err == nil && (ticket.Tracker == delivery.GitHub || s.OnGitHub() || pull && s.remote != nil) {
		err = s.ConnectGitHub(ctx, true)
	}
	if err == nil && (ticket.Tracker == delivery.Linear || s.app.Getenv("LINEAR_API_KEY") != "") {
		err = s.ConnectLinear()
	}
	return ticket, err
}

// ValidateTemplates reports each schedule or trigger that names an unknown workflow, so that the mistake is
// found before the run is due.
func (s *Services) ValidateTemplates() error {
	settings := s.app.Settings
	validate := func(e config.RunTemplate, path ...string) error {
		if _, known := s.app.Workflows[e.Workflow]; e.Workflow == "" || known {
			return nil
		}
		return settings.ErrorAt(append(path, "workflow"), "unknown workflow %q%s", e.Workflow, document.SuggestOrList(e.Workflow, slices.Sorted(maps.Keys(s.app.Workflows))))
	}
	var problems []error
	for i, schedule := range settings.Schedules {
		problems = append(problems, validate(schedule.RunTemplate, "schedules", fmt.Sprint(i)))
	}
	for i, t := range settings.GitHub.Triggers {
		problems = append(problems, validate(t.RunTemplate, "github", "triggers", fmt.Sprint(i)))
	}
	return errors.Join(problems...)
}
