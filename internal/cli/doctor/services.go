package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/delivery/connect"
)

// services tries the tokens of the services that the settings name. For a remote
// that merely is on GitHub, it asks only whether there is one.
func (d *Doctor) services(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	desk, err := connect.New(ctx, d.Project, d.engine, func(err error) { d.say("tickets", Warning, "%v", err) })
	d.failed("settings", desk.ValidateTemplates())
	switch {
	case d.failed(delivery.GitHub, err):
	case d.engine.Settings.GitHub.Configured:
		if !d.failed(delivery.GitHub, desk.ReachGitHub(ctx, true)) {
			d.tracker(ctx, desk, delivery.GitHub, "GITHUB_TOKEN")
		}
	case !desk.OnGitHub():
	case desk.ReachGitHub(ctx, false) != nil:
		d.say(delivery.GitHub, Warning, "--pr and --issue need a token: set GITHUB_TOKEN, or run `gh auth login`")
	default:
		d.say(delivery.GitHub, OK, "there is a token for pull requests on %s; it is tried once the settings have `github`", desk.Repo())
	}
	if d.engine.Settings.Linear.Configured && !d.failed(delivery.Linear, desk.ReachLinear()) {
		d.tracker(ctx, desk, delivery.Linear, "LINEAR_API_KEY")
	}
}

func (d *Doctor) tracker(ctx context.Context, desk *connect.Reconciler, name, variable string) {
	labelled, err := desk.Trackers[name].Labelled(ctx)
	if err != nil {
		d.say(name, Failed, "%v\nCheck %s, and `%s` in symphony.yaml", err, variable, name)
		return
	}
	d.say(name, OK, "the token works; tickets with the label: %d", len(labelled))
	if secret := strings.ToUpper(name) + "_WEBHOOK_SECRET"; d.Project.Getenv(secret) == "" {
		d.say(name, Warning, "`serve` would refuse its webhooks, and only poll: set %s", secret)
	}
}
