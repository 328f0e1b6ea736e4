package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/run"
)

const remoteDeadline = 10 * time.Minute

// Remote is one of the user's remotes. Nothing here forces a push or deletes a branch.
type Remote struct {
	Name, URL string
	repo      *Repo
	git       command
}

// Remote returns the remote of that name.
func (r *Repo) Remote(ctx context.Context, name string) (*Remote, error) {
	url, err := r.git.line(ctx, "remote", "get-url", "--", name)
	git := r.git
	git.timeout = remoteDeadline
	return &Remote{Name: name, URL: url, repo: r, git: git}, err
}

// Offer has git give a token to one origin, such as https://github.com, if none
// of the user's credential helpers has anything for it.
func (m *Remote) Offer(origin, token string) {
	// Through the environment, since anyone can read a command line.
	m.git = m.git.env("SYMPHONY_GIT_TOKEN=" + token).
		set("credential." + origin + `.helper=!f() { echo username=x-access-token; echo "password=$SYMPHONY_GIT_TOKEN"; }; f`)
}

// Fetch brings a branch's remote-tracking ref up to date, and returns its
// commit, or "" if the remote has no such branch.
func (m *Remote) Fetch(ctx context.Context, branch string) (run.Commit, error) {
	tracking := "refs/remotes/" + m.Name + "/" + branch
	err := m.fetch(ctx, "+"+branches+branch+":"+tracking)
	if said(err, "couldn't find remote ref") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("fetch %s from %s: %w", branch, m.Name, err)
	}
	return m.repo.Ref(ctx, tracking)
}

// FetchCommit gets a commit that need not be on any branch.
func (m *Remote) FetchCommit(ctx context.Context, c run.Commit) error {
	if id, err := m.repo.objectID(ctx, string(c)+"^{commit}"); id != "" || err != nil {
		return err
	}
	return m.fetch(ctx, string(c))
}

func (m *Remote) fetch(ctx context.Context, what string) error {
	return m.git.run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--end-of-options", m.Name, what)
}

// Push moves a branch of the remote forward to a commit.
func (m *Remote) Push(ctx context.Context, c run.Commit, branch string) (err error) {
	// Git LFS uploads from a hook, and no hook runs here.
	if large, _ := os.ReadDir(filepath.Join(m.repo.Dir, "lfs", "objects")); len(large) > 0 {
		err = m.git.run(ctx, "lfs", "push", m.Name, string(c))
	}
	if err == nil {
		err = m.git.run(ctx, "push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--end-of-options", m.Name, string(c)+":"+branches+branch)
	}
	if err != nil {
		return fmt.Errorf("push %s to %s: %w", branch, m.Name, err)
	}
	return nil
}

// MergeBase returns the newest commit in the history of both.
func (r *Repo) MergeBase(ctx context.Context, a, b run.Commit) (run.Commit, error) {
	id, err := r.git.line(ctx, "merge-base", "--end-of-options", string(a), string(b))
	if saidNo(err) {
		err = fmt.Errorf("%s and %s have no history in common; in a shallow clone, run `git fetch --unshallow`", a.Short(), b.Short())
	}
	return run.Commit(id), err
}

// Logged is one commit of a history.
type Logged struct {
	Commit          run.Commit
	Author, Message string
}

// Log returns the newest commits, other than merges, that head has and the others lack.
func (r *Repo) Log(ctx context.Context, most int, head run.Commit, others ...run.Commit) ([]Logged, error) {
	args := []string{"rev-list", "--no-merges", "--ignore-missing", "--no-commit-header", fmt.Sprint("--max-count=", most), "--format=%H%x00%an%x00%B%x00", "--end-of-options", string(head)}
	for _, other := range others {
		args = append(args, "^"+string(other))
	}
	fields, err := r.git.list(ctx, append(args, "--")...)
	var log []Logged
	for ; len(fields) >= 3; fields = fields[3:] {
		log = append(log, Logged{Commit: run.Commit(strings.TrimSpace(fields[0])), Author: fields[1], Message: strings.TrimSpace(fields[2])})
	}
	return log, err
}
