package memory

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/store/database"
)

// format is the version of the schemas, and of the way in which text is split into words.
const format = 1

// dialect holds what SQLite and PostgreSQL do differently: creating the tables, inserting and searching.
type dialect interface {
	// migrate creates the tables if they do not exist. It may skip the table of vectors unless vectors is
	// set.
	migrate(ctx context.Context, db *database.DB, vectors bool) error
	// insert adds entries, which [Entry.stored] has prepared. It skips those that exist or were forgotten.
	insert(ctx context.Context, tx database.Tx, entries []Entry) error
	// byWords returns the entries that contain the rarest of the words, with the best match first.
	byWords(ctx context.Context, q database.Querier, words []string, limit int) ([]Entry, error)
	addVector(ctx context.Context, tx database.Tx, modelKey, id string, vector []float64) error
	// byVector returns the entries that are near enough to a vector, the nearest first.
	byVector(ctx context.Context, q database.Querier, modelKey string, vector []float64, limit int) ([]Entry, error)
}

// tables is the open database of a memory.
type tables struct {
	*database.DB
	dialect
}

func (t tables) transact(ctx context.Context, do func(context.Context, database.Tx) error) error {
	return t.Transact(ctx, "memory", do)
}

func (t tables) add(ctx context.Context, tx database.Tx, entries []Entry) error {
	var stored []Entry
	for _, e := range entries {
		if e = e.stored(); e.Text != "" {
			stored = append(stored, e)
		}
	}
	return t.insert(ctx, tx, stored)
}

func validateFormat(found int) error {
	if found > format {
		return fmt.Errorf("a newer Symphony wrote it (format %d; this one reads up to %d): upgrade Symphony", found, format)
	}
	return nil
}

// weight is the SQL expression that weights an entry's score by its kind. Entries from runs weigh more,
// because an agent can read the docs for itself.
const weight = `CASE kind WHEN 'comment' THEN 0.8 WHEN 'doc' THEN 1 WHEN 'report' THEN 1.2 ELSE 1.5 END`

// selectEntries runs a query for entries. from is the part of the query after FROM.
func selectEntries(ctx context.Context, q database.Querier, from string, args ...any) ([]Entry, error) {
	entries, err := database.Select(ctx, q, func(row *sql.Rows, e *Entry) error {
		var millis int64
		err := row.Scan(&e.ID, &e.Kind, &e.Title, &e.Text, &e.Run, &e.Task, &millis, &e.File, &e.Line)
		if millis != 0 {
			e.Time = time.UnixMilli(millis).UTC()
		}
		return err
	}, `SELECT id, kind, title, text, run, task, time, file, line FROM `+from, args...)
	return append([]Entry{}, entries...), err
}
