package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/doctor"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/tui"
)

func (a *app) doctorCommand() *cobra.Command {
	var d doctor.Doctor
	var settingsFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the agents, the tokens, the sandbox and the gates",
		Long: `Check that a run could work here, and say how to mend what would stop it. It asks
no model anything. It exits with 2 if a check has failed.`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var findings []doctor.Finding
			screen := tui.NewScreen(a.out, a.environ)
			d.Project = a.project(settingsFile)
			d.Services = func(ctx context.Context, e *engine.Engine) []doctor.Finding {
				desk, err := newDesk(ctx, d.Project, e, screen)
				return desk.examine(ctx, err)
			}
			d.Found = func(f doctor.Finding) {
				if findings = append(findings, f); !asJSON {
					screen.Finding(f)
				}
			}
			if d.Examine(ctx); asJSON {
				err = printJSON(a.out, findings)
			}
			if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Failed }) {
				return exit{code: exitBadInput}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&d.SkipGates, "skip-gates", false, "leave out setup and the gates, which may take minutes")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	settingsFlag(cmd, &settingsFile)
	return cmd
}

// examine tries the tokens of the services that the settings name. For a remote
// that merely is on GitHub, it asks only whether there is one.
func (d *desk) examine(ctx context.Context, unmade error) (found []doctor.Finding) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	say := func(subject string, verdict doctor.Verdict, format string, args ...any) {
		found = append(found, doctor.Finding{Subject: subject, Verdict: verdict, Text: fmt.Sprintf(format, args...)})
	}
	try := func(tracker, variable string, unreached error) {
		var labelled []string
		err := unreached
		if err == nil {
			if labelled, err = d.Trackers[tracker].Labelled(ctx); err != nil {
				err = fmt.Errorf("%w\nCheck %s, and `%s` in symphony.yaml", err, variable, tracker)
			}
		}
		if err != nil {
			say(tracker, doctor.Failed, "%v", err)
			return
		}
		say(tracker, doctor.OK, "the token works; tickets with the label: %d", len(labelled))
		if secret := strings.ToUpper(tracker) + "_WEBHOOK_SECRET"; d.project.Getenv(secret) == "" {
			say(tracker, doctor.Warning, "`serve` would refuse its webhooks, and only poll: set %s", secret)
		}
	}
	switch settings := d.Engine.Settings; {
	case settings.GitHub.Set || unmade != nil:
		try(delivery.GitHub, "GITHUB_TOKEN", cmp.Or(unmade, d.reachGitHub(ctx, true)))
	case !d.onGitHub():
	case d.reachGitHub(ctx, false) != nil:
		say(delivery.GitHub, doctor.Warning, "--pr and --issue need a token: set GITHUB_TOKEN, or run `gh auth login`")
	default:
		say(delivery.GitHub, doctor.OK, "there is a token for pull requests on %s; it is tried once the settings have `github`", d.github.Repo)
	}
	if d.Engine.Settings.Linear.Set {
		try(delivery.Linear, "LINEAR_API_KEY", d.reachLinear())
	}
	return found
}
