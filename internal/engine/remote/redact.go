package remote

import (
	"context"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Redact returns a copy of an agent's work without its secrets, and a line about each secret that
// it removed. The work has to reach other machines and its secrets must not, so the log names the copy.
func (x *Exchange) Redact(ctx context.Context, log *store.Log, work change.Change) (after change.Commit, removed []string, err error) {
	if x == nil {
		return work.After, nil, nil
	}
	in := check.Input{Repo: x.repo, Change: work}
	if err := log.View(ctx, func(s *run.State) { in.Base = s.Base }); err != nil {
		return "", nil, err
	}
	after, findings, err := x.scanner.Checker.Redact(ctx, in)
	for _, f := range findings {
		f.Remedy = "Read it from the environment; in a test, use a value that is plainly not real. Only `checks.waive` in the settings can allow it"
		removed = append(removed, f.String())
	}
	return after, removed, err
}

// KeepSecretsLocal clears the Commit of each side branch or stash entry that holds a secret, so
// that it is not published. It returns the stash commit, or "" if that holds a secret.
func (x *Exchange) KeepSecretsLocal(ctx context.Context, log *store.Log, sideWork []change.Leftover, stash change.Commit) (change.Commit, error) {
	if x == nil {
		return stash, nil
	}
	for i, l := range sideWork {
		if l.Commit == "" {
			continue
		}
		clean, err := x.mayPush(ctx, log, l.Ref, l.Commit)
		if err != nil {
			return "", err
		}
		if !clean {
			sideWork[i].Commit = ""
			if stash == l.Commit {
				stash = ""
			}
		}
	}
	return stash, nil
}

// mayPush reports whether the scanner would let a commit be pushed to one of the run's refs.
func (x *Exchange) mayPush(ctx context.Context, log *store.Log, ref string, c change.Commit) (bool, error) {
	users, err := readUserCommits(ctx, log)
	if err != nil {
		return false, err
	}
	err = x.scanner.scan(ctx, git.Outgoing{Refs: map[string]change.Commit{ref: c}, UserCommits: users})
	if isLeak(err) {
		return false, nil
	}
	return err == nil, err
}
