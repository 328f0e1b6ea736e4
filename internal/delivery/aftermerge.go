package delivery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// afterMergeInOrder runs the afterMerge command, for one pull request at a time. It skips a commit that is
// older than the last commit on which the command ran. That can happen when several pull requests were
// merged while no server was running.
func (l *reconciliation) afterMergeInOrder(ctx context.Context) (failure string, err error) {
	unlock, err := l.Store.LockDuty(ctx, store.Deploying)
	if err != nil {
		return "", err
	}
	defer unlock()
	cursor, merged := "afterMerge "+l.pull.Base, l.pull.Merged
	last, err := l.Store.Cursor(ctx, cursor)
	if err := errors.Join(err, l.Remote.FetchCommit(ctx, merged)); err != nil {
		return "", err
	}
	// An error means that there is no last commit, or that git has pruned it. A pruned commit is too old to
	// matter.
	if behind, _ := l.Repo.IsAncestor(ctx, merged, change.Commit(last)); behind && merged != change.Commit(last) {
		l.Warn(fmt.Errorf("%s: afterMerge is left out, since it has run on the later commit %s", l.name(), change.Commit(last).Short()))
		return "", nil
	}
	if err := l.Store.SetCursor(ctx, cursor, string(merged)); err != nil {
		return "", err
	}
	return l.afterMerge(ctx)
}

// afterMerge runs the command on the merged commit, and returns a description of its failure, if any. The
// exit status is kept in a file, so the command runs again only if it was killed before it ended.
func (l *reconciliation) afterMerge(ctx context.Context) (failure string, err error) {
	dir := filepath.Join(string(l.Store.Log(l.Run).Files()), "after-merge")
	outcome, logFile := filepath.Join(dir, "exit.json"), filepath.Join(dir, "output.log")
	exit, ended := proc.ReadOutcome(outcome)
	if !ended {
		exit, err = l.runAfterMergeCommand(ctx, outcome, logFile)
	}
	if _, setupFailed := errors.AsType[*workspace.SetupError](err); setupFailed {
		failure, err = "setup failed", nil
	} else if err == nil && !exit.OK() {
		failure = exit.String()
	}
	if failure != "" {
		l.Warn(fmt.Errorf("%s: afterMerge failed (%s): see %s", l.name(), failure, logFile))
	}
	return failure, err
}

// runAfterMergeCommand prepares a workspace with the merged commit, and runs the command there in the sandbox.
func (l *reconciliation) runAfterMergeCommand(ctx context.Context, outcome, logFile string) (exit proc.Exit, err error) {
	var steps []gatespec.SetupStep
	err = errors.Join(os.MkdirAll(filepath.Dir(logFile), 0o700), l.Store.Log(l.Run).View(ctx, func(s *run.State) { steps = s.GateSet.Setup }))
	if err != nil {
		return exit, err
	}
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return exit, err
	}
	defer log.Close()
	ws, err := l.Machine.SecretsWorkspace(ctx, l.pull.Merged, steps)
	if err != nil {
		return exit, err
	}
	defer ws.Close()
	ws.Refusals = l.recordRefusals(ctx)
	if err = ws.Prepare(ctx, log); err == nil {
		refusals := ws.Refusals
		// Advice about a refusal must name a key under afterMerge, since a key under `sandbox` would give
		// agents the same access.
		refusals.Under = []string{"github", "afterMerge"}
		watch := refusals.Watch(l.withAfterMergeAccess(ws.Place()), "afterMerge")
		exit, err = proc.Run(ctx, proc.Command{
			Place: watch.Place, Args: proc.Shell(l.settings.AfterMerge.Run), Stdout: log, Stderr: log, Timeout: time.Duration(l.Settings.Timeout), Outcome: outcome,
		})
		// The command writes directly to the log file, so that it can outlive this process. Secrets are
		// therefore masked afterwards.
		if _, scrubErr := l.Masker.Scrub(logFile); scrubErr != nil {
			l.Warn(scrubErr)
		}
		output, _ := os.ReadFile(logFile) // If the output cannot be read, the only loss is the report of files that the sandbox refused.
		watch.End(string(output))
	}
	if ctx.Err() != nil {
		return exit, ctx.Err()
	}
	return exit, err
}

// withAfterMergeAccess adds the paths, hosts and environment variables that only the afterMerge command
// gets.
func (l *reconciliation) withAfterMergeAccess(place proc.Place) proc.Place {
	settings, environ, checkout := l.settings.AfterMerge, l.Environ, l.Repo.Root
	reach := proc.Reach{
		Read: proc.ExpandAll(environ, checkout, settings.Read...), Write: proc.ExpandAll(environ, checkout, settings.Write...),
		Sockets: proc.ExpandAll(environ, checkout, settings.Sockets...),
	}
	reach.Hosts = settings.Network
	return place.Reaching(reach).With(proc.Named(environ, settings.Env...)...).With(
		"SYMPHONY_RUN="+string(l.Run), "SYMPHONY_COMMIT="+string(l.pull.Merged), "SYMPHONY_TICKET="+l.Ticket.Key, fmt.Sprint("SYMPHONY_PULL_REQUEST=", l.PullNumber))
}

// recordRefusals returns a reporter that writes the sandbox's refusals to the run's log, and warns the
// server's operator.
func (l *reconciliation) recordRefusals(ctx context.Context) refusal.Reporter {
	return l.Machine.Refusals(func(r run.SandboxRefusal) {
		if _, err := l.Store.Log(l.Run).Post(ctx, run.SandboxRefused{SandboxRefusal: r}); err != nil {
			l.Warn(err)
		}
		if !r.Background {
			l.Warn(fmt.Errorf("%s: %s. %s", l.name(), r, r.Advice()))
		}
	})
}
