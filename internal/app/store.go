package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/git"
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

// OpenStore opens the project's store, making it if need be.
func (p Project) OpenStore(ctx context.Context, repo *git.Repo) (*store.Store, error) {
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
