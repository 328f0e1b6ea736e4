package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/cli/connect"
	"github.com/symphony/symphony/internal/delivery"
)

// services tries the tokens of the services that the settings name. For a remote
// that merely is on GitHub, it asks only whether there is one.
func (d *Doctor) services(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	services, err := connect.New(ctx, d.app)
	d.failed("settings", services.ValidateTemplates())
	switch {
	case d.failed(delivery.GitHub, err):
	case d.app.Settings.GitHub.Configured:
		if !d.failed(delivery.GitHub, services.ConnectGitHub(ctx, true)) {
			d.tracker(ctx, services, delivery.GitHub, "GITHUB_TOKEN")
		}
	case !services.OnGitHub():
	case services.ConnectGitHub(ctx, false) != nil:
		d.say(delivery.GitHub, Warning, "--pr and --issue need a token: set GITHUB_TOKEN, or run `gh auth login`")
	default:
		d.say(delivery.GitHub, OK, "there is a token for pull requests on %s; it is tried once the settings have `github`", services.Repo())
	}
	if d.app.Settings.Linear.Configured && !d.failed(delivery.Linear, services.ConnectLinear()) {
		d.tracker(ctx, services, delivery.Linear, "LINEAR_API_KEY")
	}
}

func (d *Doctor) tracker(ctx context.Context, services *connect.Services, name, variable string) {
	labelled, err := services.Trackers[name].Labelled(ctx)
	if err != nil {
		d.say(name, Failed, "%v\nCheck %s, and `%s` in symphony.yaml", err, variable, name)
		return
	}
	d.say(name, OK, "the token works; tickets with the label: %d", len(labelled))
	if secret := strings.ToUpper(name) + "_WEBHOOK_SECRET"; d.Project.Getenv(secret) == "" {
		d.say(name, Warning, "`serve` would refuse its webhooks, and only poll: set %s", secret)
	}
}
