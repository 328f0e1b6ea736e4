package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// RefPrefix begins the name of every ref that belongs to Symphony. Symphony replaces or deletes no other ref
// on a remote.
const RefPrefix = "refs/symphony/"

func validateOwnRefs(names ...string) error {
	for _, name := range names {
		if !strings.HasPrefix(name, RefPrefix) {
			return fmt.Errorf("%q is not one of Symphony's own refs", name)
		}
	}
	return nil
}

// PushRefs sets refs under [RefPrefix], first on the remote and then in the local repository.
func (r *Remote) PushRefs(ctx context.Context, refs map[string]change.Commit, users UserCommits) error {
	if err := validateOwnRefs(slices.Collect(maps.Keys(refs))...); err != nil {
		return err
	}
	err := r.push(ctx, Outgoing{refs, users})
	if failedWith(err, "cannot lock ref") { // Another machine has set one of the refs at the same moment.
		err = r.push(ctx, Outgoing{refs, users})
	}
	if err != nil {
		return err
	}
	return r.repo.SetRefs(ctx, refs)
}

// TryPush does a dry run of a push, to find out whether pushing is allowed.
func (r *Remote) TryPush(ctx context.Context) error {
	_, _, err := r.transfer(ctx, r.git, "trying a push to", "push", "--quiet", "--dry-run", "--end-of-options", r.Name, "HEAD:"+RefPrefix+"trial")
	return err
}

// FetchRefs fetches the remote's refs that begin with prefix, which must be under [RefPrefix].
func (r *Remote) FetchRefs(ctx context.Context, prefix string) error {
	if err := validateOwnRefs(prefix); err != nil {
		return err
	}
	return r.fetch(ctx, "+"+prefix+"*:"+prefix+"*")
}

// DeleteRefs deletes the remote's refs that begin with prefix, which must be under [RefPrefix].
func (r *Remote) DeleteRefs(ctx context.Context, prefix string) error {
	if err := validateOwnRefs(prefix); err != nil {
		return err
	}
	listed, _, err := r.transfer(ctx, r.git, "listing the refs of", "ls-remote", "--refs", "--end-of-options", r.Name, prefix+"*")
	var specs []string
	for line := range strings.Lines(listed) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(name, prefix) {
			specs = append(specs, ":"+name)
		}
	}
	for ; len(specs) > 0 && err == nil; specs = specs[min(len(specs), 500):] { // The length of a command line is limited.
		err = r.update(ctx, specs[:min(len(specs), 500)])
	}
	return err
}
