package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/symphony/symphony/internal/store/database"
)

// Pass records that gates passed. All runs of a store share its passes.
type Pass struct {
	Coverage *float64
	// Tests names the tests that ran.
	Tests []string
	// LeftOutputs is set if the gate left files that a later gate may use.
	LeftOutputs bool
}

// Passed returns the pass with that key, or nil.
func (l *Log) Passed(ctx context.Context, key string) (*Pass, error) {
	passes, err := database.Select(ctx, l.store.db, scanPass, `SELECT coverage, tests, left_outputs FROM passes WHERE key = $1`, key)
	if len(passes) == 0 {
		return nil, err
	}
	return &passes[0], err
}

func scanPass(row *sql.Rows, p *Pass) error {
	var packed []byte
	if err := row.Scan(&p.Coverage, &packed, &p.LeftOutputs); err != nil || len(packed) == 0 {
		return err
	}
	tests, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(tests).Decode(&p.Tests)
}

// RecordPass remembers that gates passed.
func (l *Log) RecordPass(ctx context.Context, key string, pass Pass) error {
	var packed bytes.Buffer
	if len(pass.Tests) > 0 {
		tests := gzip.NewWriter(&packed)
		if err := errors.Join(json.NewEncoder(tests).Encode(pass.Tests), tests.Close()); err != nil {
			return err
		}
	}
	return database.Exec(ctx, l.store.db, `INSERT INTO passes (key, time, coverage, tests, left_outputs) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		key, time.Now().UnixMilli(), pass.Coverage, packed.Bytes(), pass.LeftOutputs)
}

// ForgetPasses makes every gate run again.
func (s *Store) ForgetPasses(ctx context.Context) error {
	return s.explain(database.Exec(ctx, s.db, `DELETE FROM passes`))
}
