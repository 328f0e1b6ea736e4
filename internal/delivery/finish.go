package delivery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// finish does what follows once the pull request is merged or closed.
type finish struct{}

func (finish) take(ctx context.Context, l *look) (err error) {
	if err := l.learn(ctx); err != nil {
		return err
	}
	if l.merged() && l.settings.AfterMerge != "" {
		if l.AfterMerge, err = l.afterLatestMerge(ctx); err != nil {
			return fmt.Errorf("run afterMerge: %w", err)
		}
	}
	if err := l.release(ctx); err != nil {
		return err
	}
	l.Finished = true
	return nil
}

// afterLatestMerge never goes back to an older commit, as it could when several
// pull requests were merged while no server ran.
func (l *look) afterLatestMerge(ctx context.Context) (failure string, err error) {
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
	// If git has pruned the last one, it is too old to matter.
	if behind, _ := l.Engine.Repo.IsAncestor(ctx, merged, run.Commit(last)); behind && merged != run.Commit(last) {
		l.Warn(fmt.Errorf("%s: afterMerge is left out, since it has run on the later commit %s", l.name(), run.Commit(last).Short()))
		return "", nil
	}
	if err := l.Store.SetCursor(ctx, cursor, string(merged)); err != nil {
		return "", err
	}
	return l.afterMerge(ctx)
}

// afterMerge runs the command on the merged commit. It runs again only if a kill cut it short.
func (l *look) afterMerge(ctx context.Context) (failure string, err error) {
	dir := filepath.Join(string(l.Store.Log(l.Run).Files()), "after-merge")
	outcome, logFile := filepath.Join(dir, "exit.json"), filepath.Join(dir, "output.log")
	exit, ended := proc.ReadOutcome(outcome)
	if !ended {
		exit, err = l.runMerged(ctx, outcome, logFile)
	}
	if _, unprepared := errors.AsType[*workspace.SetupError](err); unprepared {
		failure, err = "setup failed", nil
	} else if err == nil && !exit.OK() {
		failure = exit.String()
	}
	if failure != "" {
		l.Warn(fmt.Errorf("%s: afterMerge failed (%s): see %s", l.name(), failure, logFile))
	}
	return failure, err
}

func (l *look) runMerged(ctx context.Context, outcome, logFile string) (exit proc.Exit, err error) {
	var steps []run.SetupStep
	err = errors.Join(os.MkdirAll(filepath.Dir(logFile), 0o700), l.Store.Log(l.Run).View(ctx, func(s *run.State) { steps = s.Bar.Setup }))
	if err != nil {
		return exit, err
	}
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return exit, err
	}
	defer log.Close()
	r, err := l.Engine.Rehearse(ctx, l.pull.Merged, steps)
	if err != nil {
		return exit, err
	}
	defer r.Close()
	if err = r.Prepare(ctx, log); err == nil {
		place := r.Place().With("SYMPHONY_RUN="+string(l.Run), "SYMPHONY_COMMIT="+string(l.pull.Merged), "SYMPHONY_TICKET="+l.Ticket.Key, fmt.Sprint("SYMPHONY_PULL_REQUEST=", l.Pull))
		place.Sandbox = nil // It deploys, which takes the user's credentials.
		exit, err = proc.Run(ctx, proc.Command{
			Place: place, Args: proc.Shell(l.settings.AfterMerge), Stdout: log, Stderr: log, Timeout: time.Duration(l.Engine.Settings.Timeout), Outcome: outcome,
		})
	}
	if ctx.Err() != nil {
		return exit, ctx.Err()
	}
	return exit, err
}

// release removes the idle workspaces, unless a live run would only have to make them again.
func (l *look) release(ctx context.Context) error {
	var live bool
	err := l.Store.Each(ctx, func(s *run.State) { live = live || s.Live })
	if err != nil || live {
		return err
	}
	_, err = l.Engine.Pool.Clean(ctx)
	return err
}
