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

// ErrNotInitialised means that the user has no clone of a submodule.
var ErrNotInitialised = errors.New("submodule is not initialised")

// Submodule returns the user's own clone of the submodule that c has at path. Use the clone only to read
// commits and for [Repo.Worktree].
func (r *Repo) Submodule(ctx context.Context, c change.Commit, path string) (*Repo, error) {
	names, err := r.SubmoduleNames(ctx, c)
	if err != nil {
		return nil, err
	}
	var places []string
	if name := names[path]; filepath.IsLocal(name) {
		places = append(places, filepath.Join(r.ownDir, "modules", name), filepath.Join(r.Dir, "modules", name))
	}
	checkout := filepath.Join(r.Root, path)
	for _, dir := range append(places, gitDirOf(checkout)) {
		if _, err := os.Stat(filepath.Join(dir, "objects")); err != nil {
			continue
		}
		if _, err := os.Stat(checkout); err != nil {
			checkout = dir // A sparse checkout may lack the folder.
		}
		return open(ctx, r.git, dir, dir, checkout)
	}
	return nil, ErrNotInitialised
}

// SubmoduleNames maps each path that c's .gitmodules declares to its name.
func (r *Repo) SubmoduleNames(ctx context.Context, c change.Commit) (map[string]string, error) {
	declared, err := readConfig(ctx, r.git, "--no-includes", "--blob", string(c)+":.gitmodules")
	if err != nil && !failedWith(err, "unable to resolve config blob") {
		return nil, fmt.Errorf("read .gitmodules in %s: %w", c.Short(), err)
	}
	names := map[string]string{}
	for key, path := range declared {
		if name, ok := strings.CutSuffix(strings.TrimPrefix(key, "submodule."), ".path"); ok {
			names[filepath.Clean(path)] = name
		}
	}
	return names, nil
}
