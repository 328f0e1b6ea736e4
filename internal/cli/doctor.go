package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/doctor"
	"github.com/symphony/symphony/internal/cli/tui"
)

func (a *invocation) doctorCommand() *cobra.Command {
	var d doctor.Doctor
	var settingsFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the agents, the tokens, the sandbox and the gates",
		Long: `Check that a run could work here, and say how to fix what would stop it. It asks
no model anything. It exits with 2 if a check has failed.`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d.Project = a.project(settingsFile)
			return a.doctor(cmd.Context(), d, asJSON)
		},
	}
	cmd.Flags().BoolVar(&d.SkipGates, "skip-gates", false, "leave out setup and the gates, which may take minutes")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	settingsFlag(cmd, &settingsFile)
	return cmd
}

func (a *invocation) doctor(ctx context.Context, d doctor.Doctor, asJSON bool) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var findings []doctor.Finding
	screen := tui.NewScreen(a.out, a.environ)
	d.Found = func(f doctor.Finding) {
		if findings = append(findings, f); !asJSON {
			screen.Finding(f)
		}
	}
	if d.Examine(ctx); asJSON {
		err = printJSON(a.out, findings)
	}
	switch {
	case ctx.Err() != nil:
		return exit{code: exitFailed, err: errors.New("interrupted, so the other checks were not made")}
	case err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Failed }):
		return exit{code: exitBadInput}
	}
	return err
}
