package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
)

const remoteTimeout = 10 * time.Minute

// Remote is one of the user's remotes. Nothing here forces a push to a branch, or deletes one.
type Remote struct {
	Name, URL string
	repo      *Repo
	git       command
	screen    Screen
	// withToken are the settings by which git is given a token.
	withToken func(command) command
}

// Remote returns the remote of that name. It sends no commit that screen has not passed.
func (r *Repo) Remote(ctx context.Context, name string, screen Screen) (*Remote, error) {
	url, err := r.git.line(ctx, "remote", "get-url", "--", name)
	git := r.git
	git.timeout = remoteTimeout
	return &Remote{Name: name, URL: url, repo: r, git: git, screen: screen}, err
}

// SetFallbackToken has git give a token to one origin, such as https://github.com, if the
// user's own credentials do not open it.
func (m *Remote) SetFallbackToken(origin, token string) {
	m.withToken = func(git command) command {
		// The other helpers are left out, or git would have them store the token.
		// It goes through the environment, since anyone can read a command line.
		return git.env("SYMPHONY_GIT_TOKEN="+token).set("credential.helper=", "credential."+origin+".helper=",
			"credential."+origin+`.helper=!f() { echo username=x-access-token; echo "password=$SYMPHONY_GIT_TOKEN"; }; f`)
	}
}

// output calls git, and again with the offered token if it was turned away.
func (m *Remote) output(ctx context.Context, git command, args ...string) (string, error) {
	out, err := git.output(ctx, args...)
	if m.withToken != nil && (failedWith(err, "could not read Username") || failedWith(err, "Authentication failed") || failedWith(err, "credentials for")) {
		return m.withToken(git).output(ctx, args...)
	}
	return out, err
}

// Fetch brings a branch's remote-tracking ref up to date, and returns its
// commit, or "" if the remote has no such branch.
func (m *Remote) Fetch(ctx context.Context, branch string) (change.Commit, error) {
	tracking := "refs/remotes/" + m.Name + "/" + branch
	err := m.fetch(ctx, "+"+branches+branch+":"+tracking)
	if failedWith(err, "couldn't find remote ref") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("fetch %s from %s: %w", branch, m.Name, err)
	}
	return m.repo.Ref(ctx, tracking)
}

// FetchCommit gets a commit that need not be on any branch.
func (m *Remote) FetchCommit(ctx context.Context, c change.Commit) error {
	if id, err := m.repo.objectID(ctx, string(c)+"^{commit}"); id != "" || err != nil {
		return err
	}
	return m.fetch(ctx, string(c))
}

// fetch moves only the refs that it is told to, whatever the remote's settings would have it move besides.
// It hides the backup, or git would not fetch an object that only the backup has.
func (m *Remote) fetch(ctx context.Context, what string) error {
	_, err := m.output(ctx, m.git.withAlternates(), "fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--end-of-options", m.Name, what)
	return err
}

// Push moves a branch of the remote forward to a commit.
func (m *Remote) Push(ctx context.Context, c change.Commit, branch string, origin UserCommits) error {
	if err := m.push(ctx, Outgoing{map[string]change.Commit{branches + branch: c}, origin}); err != nil {
		return fmt.Errorf("push %s to %s: %w", branch, m.Name, err)
	}
	return nil
}

// push is the only way in which commits reach a remote. It replaces refs of Symphony's own, and moves others only forward.
func (m *Remote) push(ctx context.Context, push Outgoing) error {
	if err := m.screen(ctx, push); err != nil {
		return err
	}
	// Git LFS uploads from a hook, and no hook runs here.
	if large, _ := os.ReadDir(m.repo.lfsObjects()); len(large) > 0 {
		for _, c := range slices.Compact(slices.Sorted(maps.Values(push.Refs))) {
			if _, err := m.output(ctx, m.git, "lfs", "push", m.Name, string(c)); err != nil {
				return err
			}
		}
	}
	var specs []string
	for name, c := range push.Refs {
		spec := string(c) + ":" + name
		if strings.HasPrefix(name, RefPrefix) {
			spec = "+" + spec
		}
		specs = append(specs, spec)
	}
	return m.update(ctx, specs)
}

func (m *Remote) update(ctx context.Context, specs []string) error {
	_, err := m.output(ctx, m.git.set("remote."+m.Name+".mirror=false"),
		append([]string{"push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--end-of-options", m.Name}, specs...)...)
	return err
}

// MergeBase returns the newest commit in the history of both.
func (r *Repo) MergeBase(ctx context.Context, a, b change.Commit) (change.Commit, error) {
	id, err := r.git.line(ctx, "merge-base", "--end-of-options", string(a), string(b))
	if answeredNo(err) {
		err = fmt.Errorf("%s and %s have no history in common; in a shallow clone, run `git fetch --unshallow`", a.Short(), b.Short())
	}
	return change.Commit(id), err
}

// LogEntry is one commit of a history.
type LogEntry struct {
	Commit          change.Commit
	Author, Message string
}

// Log returns the newest commits, other than merges, that head has and the others lack.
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
