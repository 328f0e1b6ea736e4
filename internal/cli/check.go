package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/check/revrange"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

type checkOptions struct {
	revRange, settingsFile string
	json, planned          bool
	off                    []string
}

// checkReport is what `check --json` prints.
type checkReport struct {
	Passed   bool            `json:"passed"`
	Files    int             `json:"files"`
	Findings []check.Finding `json:"findings"`
}

func (a *invocation) checkCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [REF | A..B]",
		Short: "Run the built-in checks on any diff",
		Example: `  symphony check               # uncommitted and untracked changes
  symphony check main          # those, and the commits since this branch left main
  symphony check main..HEAD    # those commits alone`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.revRange = strings.Join(args, "")
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			report, err := a.checkDiff(ctx, o)
			if err != nil {
				return err
			}
			if o.json {
				err = printJSON(a.out, report)
			} else {
				a.printCheckReport(report)
			}
			if err == nil && !report.Passed {
				return exit{code: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print the findings as JSON")
	cmd.Flags().BoolVar(&o.planned, "planned", false, "the change is meant to delete or skip tests, or change how they are run")
	cmd.Flags().StringSliceVar(&o.off, "off", nil, "leave out these `CHECKS`, such as protected")
	settingsFlag(cmd, &o.settingsFile)
	return cmd
}

func (a *invocation) checkDiff(ctx context.Context, o checkOptions) (report checkReport, err error) {
	repo, err := a.repo(ctx)
	if err != nil {
		return report, err
	}
	settings, err := a.project(o.settingsFile).ReadSettings(repo)
	if err != nil {
		return report, err
	}
	if err := settings.TurnOff(o.off); err != nil {
		return report, fmt.Errorf("--off: %w", err)
	}
	checker, err := check.New(settings)
	if err != nil {
		return report, err
	}
	checker.RememberSecrets(a.environ)
	checker.RememberSecrets(credentials.Secrets(a.environ))
	in := check.Input{Repo: repo, ChangesTests: o.planned, Trusted: true, Installed: proc.Place{Env: proc.Allowed(a.environ, settings.Env...)}}
	in.Graph = func() (codemap.Graph, error) { return app.CodeMap(repo).Packages(ctx, in.Change.After) }
	if in.Change, err = revrange.Resolve(ctx, repo, a.environ, o.revRange); err != nil {
		return report, err
	}
	if in.Diff, err = repo.Diff(ctx, in.Change); err != nil {
		return report, err
	}
	if in.Gates, err = gatesToGuard(ctx, repo, in.Change.Before, settings.Gates); err != nil {
		return report, err
	}
	findings, err := checker.Run(ctx, in)
	if err != nil {
		return report, err
	}
	advisories, err := auditInScratch(ctx, checker, in)
	findings = append(append([]check.Finding{}, findings...), advisories...)
	return checkReport{!slices.ContainsFunc(findings, check.Finding.Blocks), len(in.Diff.Files), findings}, err
}

// gatesToGuard returns the gates that the settings list. If they list none, it returns the gates detected in
// a commit.
func gatesToGuard(ctx context.Context, repo *git.Repo, commit change.Commit, set []config.Gate) (gates []gatespec.Gate, err error) {
	if set == nil {
		files, err := repo.FS(ctx, commit)
		if err != nil {
			return nil, err
		}
		return toolchain.Find(files).Gates, nil
	}
	for _, g := range set {
		gates = append(gates, gatespec.Gate{Name: g.Name, Run: g.Run})
	}
	return gates, nil
}

// auditInScratch runs the audits in a temporary folder, so that they cannot change the user's checkout.
func auditInScratch(ctx context.Context, checker *check.Checker, in check.Input) ([]check.Finding, error) {
	scratch, err := os.MkdirTemp("", "symphony-audit-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return checker.Audit(ctx, in, func(commit change.Commit) (proc.Place, error) {
		place := proc.Place{Dir: filepath.Join(scratch, "files"), Env: in.Installed.Env}
		if err := os.MkdirAll(place.Dir, 0o700); err != nil {
			return place, err
		}
		files, err := in.Repo.Worktree(place.Dir, filepath.Join(scratch, "git"))
		if err != nil {
			return place, err
		}
		entries, err := in.Repo.Entries(ctx, commit)
		if err != nil {
			return place, err
		}
		return place, files.Reset(ctx, commit, entries)
	})
}

func (a *invocation) printCheckReport(result checkReport) {
	var blocking, waived, notRun int
	for _, f := range result.Findings {
		fmt.Fprintln(a.out, report.Inert(strings.ReplaceAll(f.String(), "\n", `\n`)))
		switch {
		case f.NotRun:
			notRun++
		case f.Blocks():
			blocking++
		default:
			waived++
		}
	}
	summary := fmt.Sprintf("%s in %s", english.Count(blocking, "finding"), english.Count(result.Files, "changed file"))
	if waived > 0 {
		summary += fmt.Sprintf(", %d waived", waived)
	}
	if notRun > 0 {
		summary += fmt.Sprintf(", %s not run", english.Count(notRun, "check"))
	}
	fmt.Fprintln(a.err, summary)
	if slices.ContainsFunc(result.Findings, func(f check.Finding) bool { return f.Blocks() && !f.NeedsApproval }) {
		fmt.Fprintln(a.err, "To waive one, write the comment `symphony:allow CHECK REASON` on or above its line.")
	}
}
