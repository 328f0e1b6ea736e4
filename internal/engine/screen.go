package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
)

// Remote returns one of the user's remotes. Every push to it is scanned for secrets first.
func (e *Engine) Remote(ctx context.Context, name string) (*git.Remote, error) {
	return e.Repo.Remote(ctx, name, e.screen)
}

// OriginOf returns the commits that a run takes over from its user.
func OriginOf(s *run.State) git.UserCommits {
	origin := git.UserCommits{Base: s.Base}
	for _, t := range s.Tasks {
		if t.Merge != nil {
			origin.Merged = append(origin.Merged, t.Merge.Theirs.After)
		}
	}
	return origin
}

// errLeak is a push that is refused because of the secrets in one of its commits.
type errLeak struct {
	commit   change.Commit
	findings []check.Finding
}

func (e errLeak) Error() string {
	return fmt.Sprintf("nothing is pushed, because the commit %s holds a secret:\n%s\nIf it is no secret, list its file under `checks.waive`",
		e.commit.Short(), oneALine(e.findings))
}

// screen refuses a push if any commit that it would send adds a secret.
func (e *Engine) screen(ctx context.Context, push git.Outgoing) (err error) {
	// What goes to a branch has landed, so a person has approved any comment that excuses a secret.
	landed := true
	names := map[change.Commit]string{}
	for name, c := range push.Refs {
		landed = landed && !strings.HasPrefix(name, git.RefPrefix)
		names[c] += "\n" + strings.TrimSuffix(name, string(c))
	}
	var sent []string
	if !landed {
		sent = []string{commitRef("*", "*")}
	}
	if push.Merged, err = e.present(ctx, push.Merged); err != nil {
		return err
	}
	commits, err := e.Repo.Unsent(ctx, push, sent...)
	for _, c := range commits {
		in := check.Input{Repo: e.Repo, Base: push.Base, Text: c.Text + names[c.Commit], Trusted: landed}
		in.Change, in.Public = change.Change{Before: push.Base, After: c.Commit}, push.Merged
		if len(c.Parents) > 0 {
			in.Change.Before, in.Public = c.Parents[0], slices.Concat(c.Parents[1:], push.Merged)
		}
		if findings, err := e.Checker.Leaks(ctx, in); err != nil {
			return fmt.Errorf("scan %s for secrets: %w", c.Commit.Short(), err)
		} else if len(findings) > 0 {
			return errLeak{c.Commit, findings}
		}
	}
	return err
}

// present returns those of some commits that this machine has.
func (e *Engine) present(ctx context.Context, commits []change.Commit) ([]change.Commit, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	has, err := e.Repo.HasCommits(ctx, convert[string](commits))
	return slices.DeleteFunc(slices.Clone(commits), func(c change.Commit) bool { return !has[string(c)] }), err
}

func (j *job) origin(ctx context.Context) (origin git.UserCommits) {
	j.view(ctx, func(s *run.State) { origin = OriginOf(s) })
	return origin
}

// mayLeave reports whether a commit could be pushed under a ref of Symphony's own.
func (j *job) mayLeave(ctx context.Context, ref string, c change.Commit) (bool, error) {
	err := j.screen(ctx, git.Outgoing{Refs: map[string]change.Commit{ref: c}, UserCommits: j.origin(ctx)})
	if _, leaks := errors.AsType[errLeak](err); leaks {
		return false, nil
	}
	return err == nil, err
}

// screenCandidate sends back a commit that adds a secret although each task's change passed. A regenerated lockfile can.
func (j *job) screenCandidate(ctx context.Context, order run.VerifyStarted, verdict *run.VerifyEnded) error {
	if verdict.Commit == order.Onto {
		return nil
	}
	message, err := j.Repo.Message(ctx, verdict.Commit)
	if err != nil {
		return err
	}
	in := check.Input{
		Repo: j.Repo, Change: change.Change{Before: order.Onto, After: verdict.Commit}, Base: j.origin(ctx).Base, Text: message,
		Trusted: j.Exchange == nil,
	}
	if order.Merges != "" {
		in.Public = []change.Commit{order.Merges}
	}
	findings, err := j.Checker.Leaks(ctx, in)
	if len(findings) > 0 {
		verdict.Commit = order.Onto // The log must not name a commit that cannot be pushed.
		verdict.Setback = &run.Setback{Cause: run.FailedCheck, Summary: "the merged tree holds a secret", Evidence: oneALine(findings)}
	}
	return err
}
