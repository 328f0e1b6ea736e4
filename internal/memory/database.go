package memory

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/store/database"
)

// format is the version of the schemas, and of the way that text becomes words.
const format = 1

// dialect is what the two databases do differently: their tables, and their ways of searching.
type dialect interface {
	// migrate makes the tables if there are none. Those for vectors may wait until they are wanted.
	migrate(ctx context.Context, db *database.DB, vectors bool) error
	// insert adds those of the stored entries that are neither known nor forgotten.
	insert(ctx context.Context, tx database.Tx, entries []Entry) error
	// byWords returns the entries that have the rarest of the words, the best first.
	byWords(ctx context.Context, q database.Querier, words []string, limit int) ([]Entry, error)
	addVector(ctx context.Context, tx database.Tx, space, id string, vector []float64) error
	// byVector returns the entries that are near enough to a vector, the nearest first.
	byVector(ctx context.Context, q database.Querier, space string, vector []float64, limit int) ([]Entry, error)
}

// tables is an open memory.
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

func checkFormat(found int) error {
	if found > format {
		return fmt.Errorf("a newer Symphony wrote it (format %d; this one reads up to %d): upgrade Symphony", found, format)
	}
	return nil
}

// weight is SQL for how much an entry counts: an agent can read the docs for
// itself, but not what an earlier run learned.
const weight = `CASE kind WHEN 'comment' THEN 0.8 WHEN 'doc' THEN 1 WHEN 'report' THEN 1.2 ELSE 1.5 END`

// selectEntries runs a query that has been written from just after FROM.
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
