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
func (rc *reconciliation) afterMergeInOrder(ctx context.Context) (failure string, err error) {
	unlock, err := rc.Store.LockDuty(ctx, store.Deploying)
	if err != nil {
		return "", err
	}
	defer unlock()
	cursor, merged := "afterMerge "+rc.pull.Base, rc.pull.Merged
	last, err := rc.Store.Cursor(ctx, cursor)
	if err := errors.Join(err, rc.Remote.FetchCommit(ctx, merged)); err != nil {
		return "", err
	}
	// An error means that there is no last commit, or that git has pruned it. A pruned commit is too old to matter.
	if behind, _ := rc.Repo.IsAncestor(ctx, merged, change.Commit(last)); behind && merged != change.Commit(last) {
		rc.Warn(fmt.Errorf("%s: afterMerge is left out, since it has run on the later commit %s", rc.name(), change.Commit(last).Short()))
		return "", nil
	}
	if err := rc.Store.SetCursor(ctx, cursor, string(merged)); err != nil {
		return "", err
	}
	return rc.afterMerge(ctx)
}

// afterMerge runs the command on the merged commit, and returns a description of its failure, if any. The
// exit status is kept in a file, so the command runs again only if it was killed before it ended.
func (rc *reconciliation) afterMerge(ctx context.Context) (failure string, err error) {
	dir := filepath.Join(string(rc.Store.Log(rc.Run).Files()), "after-merge")
	outcome, logFile := filepath.Join(dir, "exit.json"), filepath.Join(dir, "output.log")
	exit, ended := proc.ReadOutcome(outcome)
	if !ended {
		exit, err = rc.runAfterMergeCommand(ctx, outcome, logFile)
	}
	if _, setupFailed := errors.AsType[*workspace.SetupError](err); setupFailed {
		failure, err = "setup failed", nil
	} else if err == nil && !exit.OK() {
		failure = exit.String()
	}
	if failure != "" {
		rc.Warn(fmt.Errorf("%s: afterMerge failed (%s): see %s", rc.name(), failure, logFile))
	}
	return failure, err
}

// runAfterMergeCommand prepares a workspace with the merged commit, and runs the command there in the sandbox.
func (rc *reconciliation) runAfterMergeCommand(ctx context.Context, outcome, logFile string) (exit proc.Exit, err error) {
	var steps []gatespec.SetupStep
	err = errors.Join(os.MkdirAll(filepath.Dir(logFile), 0o700), rc.Store.Log(rc.Run).View(ctx, func(s *run.State) { steps = s.GateSet.Setup }))
	if err != nil {
		return exit, err
	}
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return exit, err
	}
	defer log.Close()
	ws, err := rc.Machine.SecretsWorkspace(ctx, rc.pull.Merged, steps)
	if err != nil {
		return exit, err
	}
	defer ws.Close()
	ws.Refusals = rc.recordRefusals(ctx)
	if err = ws.Prepare(ctx, log); err == nil {
		refusals := ws.Refusals
		// Advice about a refusal must name a key under afterMerge, since a key under `sandbox` would give
		// agents the same access.
		refusals.Under = []string{"github", "afterMerge"}
		watch := refusals.Watch(rc.withAfterMergeAccess(ws.Place()), "afterMerge")
		exit, err = proc.Run(ctx, proc.Command{
			Place: watch.Place, Args: proc.Shell(rc.settings.AfterMerge.Run), Stdout: log, Stderr: log, Timeout: time.Duration(rc.Settings.Timeout), Outcome: outcome,
		})
		// The command writes directly to the log file, so that it can outlive this process. Secrets are
		// therefore masked afterwards.
		if _, scrubErr := rc.Masker.Scrub(logFile); scrubErr != nil {
			rc.Warn(scrubErr)
		}
		output, _ := os.ReadFile(logFile) // The output is read only to find files that the sandbox refused.
		watch.End(string(output))
	}
	if ctx.Err() != nil {
		return exit, ctx.Err()
	}
	return exit, err
}

// withAfterMergeAccess adds the paths, hosts and environment variables that only the afterMerge command gets.
func (rc *reconciliation) withAfterMergeAccess(place proc.Place) proc.Place {
	settings, environ, checkout := rc.settings.AfterMerge, rc.Environ, rc.Repo.Root
	reach := proc.Reach{
		Read: proc.ExpandAll(environ, checkout, settings.Read...), Write: proc.ExpandAll(environ, checkout, settings.Write...),
		Sockets: proc.ExpandAll(environ, checkout, settings.Sockets...),
	}
	reach.Hosts = settings.Network
	return place.Reaching(reach).With(proc.Named(environ, settings.Env...)...).With(
		"SYMPHONY_RUN="+string(rc.Run), "SYMPHONY_COMMIT="+string(rc.pull.Merged), "SYMPHONY_TICKET="+rc.Ticket.Key, fmt.Sprint("SYMPHONY_PULL_REQUEST=", rc.PullNumber))
}

// recordRefusals returns a reporter that writes the sandbox's refusals to the run's
// log, and warns the server's operator.
func (rc *reconciliation) recordRefusals(ctx context.Context) refusal.Reporter {
	return rc.Machine.Refusals(func(r run.SandboxRefusal) {
		if _, err := rc.Store.Log(rc.Run).Post(ctx, run.SandboxRefused{SandboxRefusal: r}); err != nil {
			rc.Warn(err)
		}
		if !r.Background {
			rc.Warn(fmt.Errorf("%s: %s. %s", rc.name(), r, r.Advice()))
		}
	})
}
