package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// AddWebhook stores a delivery, unless it has come before.
func (s *Store) AddWebhook(ctx context.Context, id, subject string) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO webhooks (id, received, subject) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		id, time.Now().UnixMilli(), subject)
	return err
}

// TakeWebhooks returns the subjects of the deliveries that it has not returned before.
func (s *Store) TakeWebhooks(ctx context.Context) ([]string, error) {
	return column[string](ctx, s.db, `UPDATE webhooks SET taken = TRUE WHERE NOT taken RETURNING subject`)
}

// ForgetWebhooks drops the deliveries that are too old to be sent again.
func (s *Store) ForgetWebhooks(ctx context.Context, before time.Time) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM webhooks WHERE taken AND received < $1`, before.UnixMilli())
	return err
}

// Case returns the record of a ticket or a run on its way to being merged, or nil.
func (s *Store) Case(ctx context.Context, key string) ([]byte, error) {
	return first[[]byte](ctx, s.db, `SELECT record FROM cases WHERE key = $1`, key)
}

// OpenCases returns the records that were last saved as open.
func (s *Store) OpenCases(ctx context.Context) ([][]byte, error) {
	return column[[]byte](ctx, s.db, `SELECT record FROM cases WHERE open ORDER BY key`)
}

// SaveCase adds or replaces a record. Hold its lock.
func (s *Store) SaveCase(ctx context.Context, key string, open bool, record []byte) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO cases (key, open, record) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET open = excluded.open, record = excluded.record`, key, open, string(record))
	return err
}

// Lock keeps all others, in any process, from what the key names until unlock
// is called. Keys share 256 locks, so hold one at a time.
func (s *Store) Lock(ctx context.Context, key string) (unlock func() error, err error) {
	dir := filepath.Join(s.dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("%.1x", sha256.Sum256([]byte(key)))))
	_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	return lock.Close, err
}

// Cursor returns how far a schedule or a trigger has come, or "".
func (s *Store) Cursor(ctx context.Context, key string) (string, error) {
	return first[string](ctx, s.db, `SELECT value FROM cursors WHERE key = $1`, key)
}

// SetCursor records how far a schedule or a trigger has come.
func (s *Store) SetCursor(ctx context.Context, key, value string) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO cursors (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, key, value)
	return err
}

// first returns the zero value if there is no row.
func first[T any](ctx context.Context, q querier, query string, args ...any) (value T, err error) {
	values, err := column[T](ctx, q, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}
