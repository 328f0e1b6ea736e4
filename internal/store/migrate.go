package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the schema up to date. Each step is a transaction, so a kill
// leaves a store that the next start finishes.
func (s *Store) migrate(ctx context.Context) error {
	// Without the lock, processes that start together would race to create the same tables.
	unlock, err := s.db.Lock(ctx, "migrate")
	if err != nil {
		return err
	}
	defer unlock()

	// A migration that needs triggers has one file for each database.
	dialect, other := goose.DialectSQLite3, "*.postgres.sql"
	if s.Shared() {
		dialect, other = goose.DialectPostgres, "*.sqlite.sql"
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	excluded, err := fs.Glob(files, other)
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, s.db.SQL, files, goose.WithExcludeNames(excluded))
	if err != nil {
		return err
	}
	current, known, err := ours.GetVersions(ctx)
	if err != nil || current == known {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer Symphony wrote it (format %d; this one reads up to %d): upgrade Symphony", current, known)
	}
	// River's tables are migrated first, so that our version number covers both. A River upgrade that brings
	// a migration therefore needs a new migration of ours too.
	rivers, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: quiet, Schema: s.db.Schema()})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}
