package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/store/database"
)

// AddWebhook stores a webhook delivery, unless one with the same id is stored already.
func (s *Store) AddWebhook(ctx context.Context, id, subject string) error {
	return database.Exec(ctx, s.db, `INSERT INTO webhooks (id, received, subject) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		id, time.Now().UnixMilli(), subject)
}

// TakeWebhooks returns the subjects of the webhook deliveries that no call has returned before.
func (s *Store) TakeWebhooks(ctx context.Context) ([]string, error) {
	return database.Column[string](ctx, s.db, `UPDATE webhooks SET taken = TRUE WHERE NOT taken RETURNING subject`)
}

// ForgetWebhooks drops the deliveries that are too old to be sent again.
func (s *Store) ForgetWebhooks(ctx context.Context, before time.Time) error {
	return database.Exec(ctx, s.db, `DELETE FROM webhooks WHERE taken AND received < $1`, before.UnixMilli())
}

// WorkItem returns the record of a ticket or a run on its way to being merged, or nil.
func (s *Store) WorkItem(ctx context.Context, key string) ([]byte, error) {
	return database.First[[]byte](ctx, s.db, `SELECT record FROM cases WHERE key = $1`, key)
}

// OpenWorkItems returns the records that were last saved as open.
func (s *Store) OpenWorkItems(ctx context.Context) ([][]byte, error) {
	return database.Column[[]byte](ctx, s.db, `SELECT record FROM cases WHERE open ORDER BY key`)
}

// WorkItems returns all records.
func (s *Store) WorkItems(ctx context.Context) ([][]byte, error) {
	return database.Column[[]byte](ctx, s.db, `SELECT record FROM cases ORDER BY key`)
}

// SaveWorkItem adds or replaces a record. The caller must hold the [Store.Lock] of its key.
func (s *Store) SaveWorkItem(ctx context.Context, key string, open bool, record []byte) error {
	return database.Exec(ctx, s.db, `INSERT INTO cases (key, open, record) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET open = excluded.open, record = excluded.record`, key, open, string(record))
}

// Lock takes an exclusive lock on a key, across all processes, until unlock is called. All keys share 256
// locks, so hold only one at a time.
func (s *Store) Lock(ctx context.Context, key string) (unlock func(), err error) {
	return s.db.Lock(ctx, fmt.Sprintf("%.1x", sha256.Sum256([]byte(key))))
}

// Duty is something that one process at a time may do.
type Duty string

// The duties.
const (
	Allocating Duty = "allocating"
	Deploying  Duty = "deploying"
)

// LockDuty is [Store.Lock] for a duty. Each duty has its own lock.
func (s *Store) LockDuty(ctx context.Context, duty Duty) (unlock func(), err error) {
	return s.db.Lock(ctx, string(duty))
}

// Cursor returns how far a schedule or a trigger has come, or "".
func (s *Store) Cursor(ctx context.Context, key string) (string, error) {
	return database.First[string](ctx, s.db, `SELECT value FROM cursors WHERE key = $1`, key)
}

// SetCursor records how far a schedule or a trigger has come.
func (s *Store) SetCursor(ctx context.Context, key, value string) error {
	return database.Exec(ctx, s.db, `INSERT INTO cursors (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, key, value)
}
