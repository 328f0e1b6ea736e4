package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Scanner keeps commits that add a secret from being pushed.
type Scanner struct {
	Repo    *git.Repo
	Checker *check.Checker
}

// Remote returns one of the user's remotes. Every push to it is scanned for secrets first.
func (s Scanner) Remote(ctx context.Context, name string) (*git.Remote, error) {
	return s.Repo.Remote(ctx, name, s.scan)
}

// UserCommits returns the commits that a run got from its user. They are not scanned.
func UserCommits(s *run.State) git.UserCommits {
	users := git.UserCommits{Base: s.Base}
	if len(s.Landings) > 0 && s.Landings[0].Before != s.Base { // The run began there, and has merged another base since.
		users.Merged = append(users.Merged, s.Landings[0].Before)
	}
	for _, t := range s.Tasks {
		if t.Merge != nil {
			users.Merged = append(users.Merged, t.Merge.Theirs.After)
		}
	}
	return users
}

func readUserCommits(ctx context.Context, log *store.Log) (users git.UserCommits, err error) {
	err = log.View(ctx, func(s *run.State) { users = UserCommits(s) })
	return users, err
}

// leakError refuses a push because one of its commits adds a secret.
type leakError struct {
	commit   change.Commit
	findings []check.Finding
}

func (e leakError) Error() string {
	return fmt.Sprintf("nothing is pushed, because the commit %s holds a secret:\n%s\nIf it is no secret, list its file under `checks.waive`",
		e.commit.Short(), check.Lines(e.findings))
}

func isLeak(err error) bool {
	_, ok := errors.AsType[leakError](err)
	return ok
}

// scan returns a leakError if any commit that a push would send adds a secret. It also scans the
// commits' messages and the names of the refs.
func (s Scanner) scan(ctx context.Context, push git.Outgoing) (err error) {
	// Work that goes to a branch has landed, so a person has approved any comment that allows a secret.
	landed := true
	refNames := map[change.Commit]string{}
	for name, c := range push.Refs {
		landed = landed && !strings.HasPrefix(name, git.RefPrefix)
		refNames[c] += "\n" + strings.TrimSuffix(name, string(c))
	}
	var alreadySent []string
	if !landed {
		alreadySent = []string{runref.Published("*", "*")}
	}
	if push.Merged, err = s.present(ctx, push.Merged); err != nil {
		return err
	}
	commits, err := s.Repo.Unsent(ctx, push, alreadySent...)
	for _, c := range commits {
		in := check.Input{Repo: s.Repo, Base: push.Base, Text: c.Text + refNames[c.Commit], Trusted: landed}
		in.Change, in.Public = change.Change{Before: push.Base, After: c.Commit}, push.Merged
		if len(c.Parents) > 0 {
			in.Change.Before, in.Public = c.Parents[0], slices.Concat(c.Parents[1:], push.Merged)
		}
		if findings, err := s.Checker.Leaks(ctx, in); err != nil {
			return fmt.Errorf("scan %s for secrets: %w", c.Commit.Short(), err)
		} else if len(findings) > 0 {
			return leakError{c.Commit, findings}
		}
	}
	return err
}

// present filters out the commits that this machine does not have.
func (s Scanner) present(ctx context.Context, commits []change.Commit) ([]change.Commit, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	names := make([]string, len(commits))
	for i, c := range commits {
		names[i] = string(c)
	}
	has, err := s.Repo.HasCommits(ctx, names)
	return slices.DeleteFunc(slices.Clone(commits), func(c change.Commit) bool { return !has[string(c)] }), err
}
