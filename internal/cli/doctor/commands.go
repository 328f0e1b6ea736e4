package doctor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/verify"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/workspace"
)

// examineCommands tries the sandbox, setup and the gates in a workspace.
func (d *Doctor) examineCommands(ctx context.Context, head change.Commit) {
	rules, err := d.engine.Rules(ctx, head)
	if d.failed("gates", err) {
		return
	}
	r, err := d.engine.DryRun(ctx, head, rules.Toolchain.Setup)
	if d.failed("workspace", err) {
		return
	}
	defer r.Close()
	r.Refusals = d.app.Refusals(d.refused.add)
	d.examineSandbox(ctx, r.Place())

	d.reportGateProblems(rules.Toolchain.Problems)
	gates := rules.Toolchain.Gates
	if len(gates) == 0 && rules.FindGates {
		d.report("gates", Warning, "none are set, or found in your last commit, so nothing would build or test the commits: add `gates` to symphony.yaml")
	}
	if d.SkipGates {
		d.report("gates", Warning, "setup and the gates were not tried")
		return
	}
	if d.engine.Placement().GatesAreRemote() {
		d.report("gates", Warning, "they are left to workers, so try them there: `symphony doctor` without SYMPHONY_DATABASE_URL")
		return
	}
	began := time.Now()
	err = r.Prepare(ctx, io.Discard)
	if failure, ok := errors.AsType[*workspace.SetupError](err); ok {
		d.report("setup", Failed, "`%s`: %v\n%s\nFix `setup` in symphony.yaml, or install what it needs", failure.Run, failure.Exit, excerpt(failure.Output))
		return
	} else if d.failed("setup", err) {
		return
	}
	if len(rules.Toolchain.Setup) > 0 {
		d.report("setup", OK, "done in %v", since(began))
	}
	for i := 0; i < len(gates) && ctx.Err() == nil; i++ {
		d.examineGate(ctx, r, gates[i])
	}
}

func (d *Doctor) examineGate(ctx context.Context, r *verify.DryRun, g gatespec.Gate) {
	began := time.Now()
	switch result, err := r.Gate(ctx, g); {
	case d.failed("gate", err):
	case result.Failure != "":
		if difference := r.Diagnose(g, result); difference != "" {
			d.report("gate", Failed, "%s\n%s", difference, excerpt(result.Output))
			return
		}
		d.report("gate", Failed, "%s is red before any agent has worked: %s\n%s\n%s", g.Name, result.Failure, excerpt(result.Output),
			cmp.Or(verify.Remedy(g, result), "Fix it, change `gates` in symphony.yaml, or run with --allow-red"))
	case result.Flaky:
		d.report("gate", Warning, "%s failed once and then passed. Runs allow for that too, but each flake costs time: fix it", g.Name)
	default:
		d.report("gate", OK, "%s passed in %v", g.Name, since(began))
	}
}

// examineSandbox reports which tier is in force. The user's settings may grant more than the tier's own
// probe saw, so it also has a command in a workspace try to write to the git directory.
func (d *Doctor) examineSandbox(ctx context.Context, place proc.Place) {
	confinement, _ := d.app.Confinement() // Examine has reported any error.
	if d.engine.Sandbox == nil {
		d.report("sandbox", Warning, "it is %s: remove `sandbox: false`", confinement)
		return
	}
	d.report("sandbox", OK, "%s", confinement)
	probe := filepath.Join(d.app.Repo.Dir, "symphony-probe")
	var output strings.Builder
	exit, err := proc.Run(ctx, proc.Command{
		Place: place, Args: append(proc.Shell(`: > "$TMPDIR/probe" && { (: > "$0") || true; }`), probe), Stdout: &output, Stderr: &output, Timeout: 5 * time.Minute,
	})
	switch {
	case d.failed("sandbox", err):
	case !exit.OK():
		d.report("sandbox", Failed, "no command can work in it (%v): fix `sandbox` in symphony.yaml\n%s", exit, excerpt(output.String()))
	case os.Remove(probe) == nil:
		d.report("sandbox", Warning, "it lets commands write to your git directory: narrow what `sandbox` or SYMPHONY_SANDBOX_WRITE grants")
	}
}

var failureWord = regexp.MustCompile(`(?i)\b(fail|failed|error|panic)\b`)

// excerpt returns the lines of a command's output from its first mention of a failure, and its last lines.
func excerpt(output string) string {
	const part = 8
	lines := strings.Split(strings.TrimSpace(output), "\n")
	first, end := slices.IndexFunc(lines, failureWord.MatchString), len(lines)-part
	if first >= 0 && first+part < end {
		lines = slices.Concat(lines[first:first+part], []string{"…"}, lines[end:])
	} else {
		lines = lines[max(end-part, 0):]
	}
	return "│ " + strings.Join(lines, "\n│ ")
}

func since(t time.Time) time.Duration { return time.Since(t).Round(100 * time.Millisecond) }
