package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/store/database"
)

// DatabaseVariable names the PostgreSQL server of a store that machines share.
const DatabaseVariable = "SYMPHONY_DATABASE_URL"

// StoreDir is the folder of all that Symphony records about a repository on this machine.
func StoreDir(repo *git.Repo) string { return filepath.Join(repo.Dir, "symphony") }

// Shared says that the project's store is on a server.
func (p Project) Shared() bool { return p.Getenv(DatabaseVariable) != "" }

// HasStore says that to open the store would make no file.
func (p Project) HasStore(repo *git.Repo) bool { return p.Shared() || store.Exists(StoreDir(repo)) }

// Store opens the project's store, making it if need be.
func (p Project) Store(ctx context.Context, repo *git.Repo) (*store.Store, error) {
	s, err := p.openStore(ctx, repo)
	if err == nil {
		masker := new(secret.Masker)
		masker.Remember(secret.InSettings(p.Environ)...)
		s.Mask = masker.Mask
	}
	return s, err
}

func (p Project) openStore(ctx context.Context, repo *git.Repo) (*store.Store, error) {
	if !p.Shared() {
		return store.Open(ctx, StoreDir(repo))
	}
	dir := filepath.Join(StoreDir(repo), "shared")
	address, err := database.ParseAddress(p.Getenv(DatabaseVariable))
	if err == nil && address.Schema == "" {
		address.Schema, err = schemaOf(ctx, repo, filepath.Join(dir, "schema"))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", DatabaseVariable, err)
	}
	s, err := store.Connect(ctx, filepath.Join(dir, address.Schema), address)
	if err != nil {
		return nil, fmt.Errorf("%w\nCheck %s, or unset it to keep runs on this machine", err, DatabaseVariable)
	}
	return s, nil
}

// schemaOf names a repository's schema after its first commit, so that its clones
// meet, and no other repository does. The name is kept, since a long history takes a while to walk.
func schemaOf(ctx context.Context, repo *git.Repo, kept string) (string, error) {
	if name, err := os.ReadFile(kept); err == nil {
		return string(name), nil
	}
	first, err := repo.FirstCommit(ctx)
	if err != nil {
		return "", fmt.Errorf("%w, or give all machines the same search_path=NAME in that address", err)
	}
	name := fmt.Sprintf("symphony_%.12s", first)
	return name, store.WriteFile(kept, []byte(name))
}

// Attach gives an engine what comes with a shared store: its memory, and a remote
// to exchange commits through. With no remote, it works alone.
func (p Project) Attach(ctx context.Context, e *engine.Engine, s *store.Store) error {
	if !s.Shared() {
		return nil
	}
	e.Memory = memory.Open(memory.Location{Server: s.Server()}, e.Repo, e.Settings.Memory, p.Environ)
	names, err := e.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	workers := e.Settings.Workers
	name := cmp.Or(workers.Remote, "origin")
	if workers.Remote == "" && len(names) == 1 {
		name = names[0]
	}
	switch {
	case slices.Contains(names, name):
		e.Exchange, err = remote.NewExchange(ctx, e.Scanner(), name)
		return err
	case len(names) > 0 || workers.Remote != "" || workers.Only:
		return e.Settings.ErrorAt([]string{"workers", "remote"}, "this clone has no remote %q, through which machines would share commits: add it, or name another under `workers.remote`", name)
	}
	return nil
}
