package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/symphony/symphony/internal/database"
)

// Pass is the record of a gate that passed. All runs of a store share them.
type Pass struct {
	Coverage *float64
}

// Passed returns the pass with that key, or nil.
func (l *Log) Passed(ctx context.Context, key string) (*Pass, error) {
	passes, err := database.Select(ctx, l.store.db, func(row *sql.Rows, p *Pass) error { return row.Scan(&p.Coverage) },
		`SELECT coverage FROM passes WHERE key = $1`, key)
	if len(passes) == 0 {
		return nil, err
	}
	return &passes[0], err
}

// RecordPass remembers that a gate passed.
func (l *Log) RecordPass(ctx context.Context, key string, pass Pass) error {
	return database.Exec(ctx, l.store.db, `INSERT INTO passes (key, time, coverage) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		key, time.Now().UnixMilli(), pass.Coverage)
}

// ForgetPasses makes every gate run again, as is needed when something has
// changed that no key covers, such as the version of a compiler.
func (s *Store) ForgetPasses(ctx context.Context) error {
	return s.explain(database.Exec(ctx, s.db, `DELETE FROM passes`))
}
