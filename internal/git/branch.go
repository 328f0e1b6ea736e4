package git

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

const trackingBranches = "refs/remotes/"

// Branch is the full name of a local or a remote-tracking branch, such as refs/heads/main.
type Branch string

// LocalBranch returns the local branch with a short name.
func LocalBranch(name string) Branch { return Branch(branches + name) }

// TrackingBranch returns the remote-tracking branch for a branch of a remote.
func TrackingBranch(remote, name string) Branch {
	return Branch(trackingBranches + remote + "/" + name)
}

// IsLocal reports whether b is a local branch.
func (b Branch) IsLocal() bool { return strings.HasPrefix(string(b), branches) }

// Short returns the name that people use, such as "main" or "origin/main".
func (b Branch) Short() string {
	if b.IsLocal() {
		return strings.TrimPrefix(string(b), branches)
	}
	return strings.TrimPrefix(string(b), trackingBranches)
}

// BranchOf returns the branch that rev names. It returns "" for a tag, a commit, a detached HEAD, and a name
// that is unknown or ambiguous.
func (r *Repo) BranchOf(ctx context.Context, rev string) (Branch, error) {
	name, err := r.git.line(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", rev)
	if strings.HasPrefix(name, branches) || strings.HasPrefix(name, trackingBranches) {
		return Branch(name), err
	}
	if answeredNo(err) {
		return "", nil
	}
	return "", err
}

// RemoteOf returns the remote that a remote-tracking branch belongs to, and the branch's name there. Both are
// empty if no remote has that name.
func (r *Repo) RemoteOf(ctx context.Context, b Branch) (remote, name string, err error) {
	remotes, err := r.Remotes(ctx)
	for _, candidate := range remotes {
		// The name of a remote may contain a slash, so the longest match counts.
		if rest, ok := strings.CutPrefix(string(b), trackingBranches+candidate+"/"); ok && len(candidate) > len(remote) {
			remote, name = candidate, rest
		}
	}
	return remote, name, err
}

// RenamedTo returns the name that `git branch -m` gave to a local branch. It returns "" unless the reflog of
// exactly one branch records that.
func (r *Repo) RenamedTo(ctx context.Context, old Branch) (Branch, error) {
	out, err := r.git.output(ctx, "log", "--walk-reflogs", "--branches", "--no-show-signature", "--format=%gD",
		"--fixed-strings", "--grep-reflog=Branch: renamed "+string(old)+" to ")
	var found []Branch
	for entry := range strings.FieldsSeq(out) {
		name, _, _ := strings.Cut(strings.TrimPrefix(entry, branches), "@{")
		found = append(found, LocalBranch(name))
	}
	if found = slices.Compact(slices.Sorted(slices.Values(found))); len(found) != 1 {
		return "", err
	}
	return found[0], err
}

// LastHeld returns the newest commit in the history of c at which a branch has been, going by the branch's
// reflog. It returns "" if there is none.
func (r *Repo) LastHeld(ctx context.Context, b Branch, c change.Commit) (change.Commit, error) {
	id, err := r.git.line(ctx, "merge-base", "--fork-point", "--end-of-options", string(b), string(c))
	if answeredNo(err) {
		return "", nil
	}
	return change.Commit(id), err
}
