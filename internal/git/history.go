package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// IsAncestor reports whether a is b or an ancestor of b.
func (r *Repo) IsAncestor(ctx context.Context, a, b change.Commit) (bool, error) {
	err := r.git.run(ctx, "merge-base", "--is-ancestor", "--end-of-options", string(a), string(b))
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// FirstCommit returns the commit at which the history of HEAD begins.
func (r *Repo) FirstCommit(ctx context.Context) (change.Commit, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(r.Dir, "shallow")); err == nil {
		return "", errors.New("a shallow clone does not know its first commit: run `git fetch --unshallow`")
	}
	first, err := r.git.line(ctx, "rev-list", "--first-parent", "--max-parents=0", string(head), "--")
	return change.Commit(first), err
}

// Parent returns the first parent of c, or "" if it has none.
func (r *Repo) Parent(ctx context.Context, c change.Commit) (change.Commit, error) {
	out, err := r.git.line(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%P", "--end-of-options", string(c), "--")
	first, _, _ := strings.Cut(out, " ")
	return change.Commit(first), err
}

// MergeBase returns the newest commit in the history of both.
func (r *Repo) MergeBase(ctx context.Context, a, b change.Commit) (change.Commit, error) {
	id, err := r.git.line(ctx, "merge-base", "--end-of-options", string(a), string(b))
	if answeredNo(err) {
		err = fmt.Errorf("%s and %s have no history in common; in a shallow clone, run `git fetch --unshallow`", a.Short(), b.Short())
	}
	return change.Commit(id), err
}

// ForkPoint returns the newest commit in the history of tip that one of the others has too, or "" if there is none.
func (r *Repo) ForkPoint(ctx context.Context, tip change.Commit, others ...change.Commit) (change.Commit, error) {
	args := []string{"merge-base", "--end-of-options", string(tip)}
	for _, other := range others {
		args = append(args, string(other))
	}
	id, err := r.git.line(ctx, args...)
	if answeredNo(err) {
		return "", nil
	}
	return change.Commit(id), err
}

// LogEntry is one commit of a history.
type LogEntry struct {
	Commit          change.Commit
	Author, Message string
}

// Log returns up to limit of the newest commits that are in the history of head and not of the others. It
// leaves out merges.
func (r *Repo) Log(ctx context.Context, limit int, head change.Commit, others ...change.Commit) ([]LogEntry, error) {
	args := []string{"rev-list", "--no-merges", "--ignore-missing", "--no-commit-header", fmt.Sprint("--max-count=", limit), "--format=%H%x00%an%x00%B%x00", "--end-of-options", string(head)}
	for _, other := range others {
		args = append(args, "^"+string(other))
	}
	fields, err := r.git.list(ctx, append(args, "--")...)
	var log []LogEntry
	for ; len(fields) >= 3; fields = fields[3:] {
		log = append(log, LogEntry{Commit: change.Commit(strings.TrimSpace(fields[0])), Author: fields[1], Message: strings.TrimSpace(fields[2])})
	}
	return log, err
}

// HasCommits reports, for each full ref name or id, whether it names a commit in the local repository.
func (r *Repo) HasCommits(ctx context.Context, names []string) (map[string]bool, error) {
	out, err := r.git.env("GIT_NO_LAZY_FETCH=1").input(strings.Join(names, "\n")+"\n").output(ctx, "cat-file", "--batch-check=%(objecttype)")
	has := map[string]bool{}
	for i, answer := range strings.Split(out, "\n") {
		if answer == "commit" {
			has[names[i]] = true
		}
	}
	return has, err
}
