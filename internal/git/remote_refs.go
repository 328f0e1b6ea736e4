package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// RefPrefix begins the name of every ref that is Symphony's alone. Only those are ever
// replaced or deleted on a remote.
const RefPrefix = "refs/symphony/"

func validateOwnRefs(names ...string) error {
	for _, name := range names {
		if !strings.HasPrefix(name, RefPrefix) {
			return fmt.Errorf("%q is not one of Symphony's own refs", name)
		}
	}
	return nil
}

// PushRefs sets refs of Symphony's own, on the remote and then here.
func (m *Remote) PushRefs(ctx context.Context, refs map[string]change.Commit, origin UserCommits) error {
	if err := validateOwnRefs(slices.Collect(maps.Keys(refs))...); err != nil {
		return err
	}
	if err := m.push(ctx, Outgoing{refs, origin}); err != nil {
		return err
	}
	return m.repo.SetRefs(ctx, refs)
}

// TryPush goes through a push as far as it can without sending anything.
func (m *Remote) TryPush(ctx context.Context) error {
	_, err := m.output(ctx, m.git, "push", "--quiet", "--dry-run", "--end-of-options", m.Name, "HEAD:"+RefPrefix+"trial")
	return err
}

// FetchRefs gets the remote's refs that begin with a prefix of Symphony's own.
func (m *Remote) FetchRefs(ctx context.Context, prefix string) error {
	if err := validateOwnRefs(prefix); err != nil {
		return err
	}
	return m.fetch(ctx, "+"+prefix+"*:"+prefix+"*")
}

// DeleteRefs deletes the remote's refs that begin with a prefix of Symphony's own.
func (m *Remote) DeleteRefs(ctx context.Context, prefix string) error {
	if err := validateOwnRefs(prefix); err != nil {
		return err
	}
	listed, err := m.output(ctx, m.git, "ls-remote", "--refs", "--end-of-options", m.Name, prefix+"*")
	var specs []string
	for line := range strings.Lines(listed) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(name, prefix) {
			specs = append(specs, ":"+name)
		}
	}
	for ; len(specs) > 0 && err == nil; specs = specs[min(len(specs), 500):] { // A command line has its limit.
		err = m.update(ctx, specs[:min(len(specs), 500)])
	}
	return err
}

// HasCommits says, for each full ref name or id, whether it names a commit that is here.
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
