package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// Remote is one of the user's remotes. None of its methods force-pushes or deletes a branch.
type Remote struct {
	Name, URL string
	repo      *Repo
	git       command
	screen    Screen
	// withToken, if set, adds the settings that give git the fallback token.
	withToken func(command) command
}

// Remote returns the remote with that name. The remote sends only commits that screen has accepted.
func (r *Repo) Remote(ctx context.Context, name string, screen Screen) (*Remote, error) {
	url, err := r.git.line(ctx, "remote", "get-url", "--", name)
	return &Remote{Name: name, URL: url, repo: r, git: r.git, screen: screen}, err
}

// SetFallbackToken sets a token for one origin, such as https://github.com. Git uses the token only if the
// user's own credentials fail.
func (r *Remote) SetFallbackToken(origin, token string) {
	r.withToken = func(git command) command {
		// The other credential helpers are disabled, or git would have them store the token. The token goes
		// through the environment, since anyone can read a command line.
		return git.env("SYMPHONY_GIT_TOKEN="+token).set("credential.helper=", "credential."+origin+".helper=",
			"credential."+origin+`.helper=!f() { echo username=x-access-token; echo "password=$SYMPHONY_GIT_TOKEN"; }; f`)
	}
}

// transfer is [command.transfer]. If authentication fails, it runs git again with the fallback token.
func (r *Remote) transfer(ctx context.Context, git command, doing string, args ...string) (out string, progressed bool, err error) {
	doing += " the remote " + r.Name
	out, progressed, err = git.transfer(ctx, doing, args...)
	if r.withToken != nil && (failedWith(err, "could not read Username") || failedWith(err, "Authentication failed") || failedWith(err, "credentials for")) {
		return r.withToken(git).transfer(ctx, doing, args...)
	}
	return out, progressed, err
}

// Fetch brings a branch's remote-tracking ref up to date, and returns its
// commit, or "" if the remote has no such branch.
func (r *Remote) Fetch(ctx context.Context, branch string) (change.Commit, error) {
	tracking := "refs/remotes/" + r.Name + "/" + branch
	var err error
	for range 5 { // Another fetch of the same branch may move the ref meanwhile.
		if err = r.fetch(ctx, "+"+branches+branch+":"+tracking); !failedWith(err, "unable to update local ref") && !failedWith(err, "cannot lock ref") {
			break
		}
	}
	if failedWith(err, "couldn't find remote ref") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("fetch %s from %s: %w", branch, r.Name, err)
	}
	return r.repo.Ref(ctx, tracking)
}

// FetchCommit fetches a commit, which need not be on any branch.
func (r *Remote) FetchCommit(ctx context.Context, c change.Commit) error {
	if id, err := r.repo.objectID(ctx, string(c)+"^{commit}"); id != "" || err != nil {
		return err
	}
	return r.fetch(ctx, string(c))
}

// fetch updates only the refs in what, even if the remote's settings name others. It hides the backup from
// git, or git would skip an object that only the backup has.
func (r *Remote) fetch(ctx context.Context, what string) error {
	git := r.git.withAlternates()
	args := []string{"fetch", "--progress", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--end-of-options", r.Name, what}
	_, progressed, err := r.transfer(ctx, git, "fetching from", args...)
	// Git shows no progress while it unpacks a few objects, however large they are. It does for a pack that it
	// keeps, but a pack for every fetch would slow the repository down.
	if _, silent := errors.AsType[silenceError](err); silent && progressed && !Stopping(ctx) {
		_, _, err = r.transfer(ctx, git.set("fetch.unpackLimit=1"), "fetching from", args...)
	}
	return err
}

// Push moves a branch of the remote forward to a commit.
func (r *Remote) Push(ctx context.Context, c change.Commit, branch string, users UserCommits) error {
	if err := r.push(ctx, Outgoing{map[string]change.Commit{branches + branch: c}, users}); err != nil {
		return fmt.Errorf("push %s to %s: %w", branch, r.Name, err)
	}
	return nil
}

// push is the only function that sends commits to a remote. It force-pushes the refs under [RefPrefix], and
// only fast-forwards other refs.
func (r *Remote) push(ctx context.Context, push Outgoing) error {
	if err := r.screen(ctx, push); err != nil {
		return err
	}
	// Git LFS normally uploads from a hook, and Symphony runs no hooks.
	if large, _ := os.ReadDir(r.repo.lfsObjects()); len(large) > 0 {
		for _, c := range slices.Compact(slices.Sorted(maps.Values(push.Refs))) {
			if _, _, err := r.transfer(ctx, r.git, "pushing large files to", "lfs", "push", r.Name, string(c)); err != nil {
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
	return r.update(ctx, specs)
}

func (r *Remote) update(ctx context.Context, specs []string) error {
	_, _, err := r.transfer(ctx, r.git.set("remote."+r.Name+".mirror=false"), "pushing to",
		append([]string{"push", "--progress", "--no-follow-tags", "--no-recurse-submodules", "--end-of-options", r.Name}, specs...)...)
	return err
}
