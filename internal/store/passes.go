package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Pass is the record of a gate that passed. All runs of a store share them.
type Pass struct {
	Coverage *float64
}

// Passed returns the pass with that key, or nil.
func (l *Log) Passed(ctx context.Context, key string) (*Pass, error) {
	var pass Pass
	err := l.store.db.QueryRowContext(ctx, `SELECT coverage FROM passes WHERE key = $1`, key).Scan(&pass.Coverage)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &pass, err
}

// RecordPass remembers that a gate passed.
func (l *Log) RecordPass(ctx context.Context, key string, pass Pass) error {
	_, err := l.store.db.ExecContext(ctx, `INSERT INTO passes (key, time, coverage) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		key, time.Now().UnixMilli(), pass.Coverage)
	return err
}

// ForgetPasses makes every gate run again, as is needed when something has
// changed that no key covers, such as the version of a compiler.
func (s *Store) ForgetPasses(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM passes`)
	return s.explain(err)
}
