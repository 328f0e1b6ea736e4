package database

import (
	"context"
	"crypto/rand"
	"database/sql"
)

// Tx is a transaction.
type Tx struct {
	SQL *sql.Tx
	db  *DB
}

func (tx Tx) try(ctx context.Context, do func(context.Context, connection) error) error {
	return do(ctx, tx.SQL)
}

// Transact runs do in a transaction that takes effect exactly once, or not at all. Transactions with the
// same key run one at a time. After an outage, do is called again from the start.
func (db *DB) Transact(ctx context.Context, key string, do func(context.Context, Tx) error) error {
	if !db.Shared() { // SQLite has one writer anyway.
		return db.transact(ctx, do)
	}
	receipt := rand.Text()
	return db.Retry(ctx, func(ctx context.Context) error {
		return db.transact(ctx, func(ctx context.Context, tx Tx) error {
			if first, err := First[bool](ctx, tx, takeTurn, db.server.lockNumber(key), receipt); !first || err != nil {
				return err
			}
			return do(ctx, tx)
		})
	})
}

// A transaction stores a receipt. If the answer to its commit is lost, a retry sees from the receipt that
// the commit took effect. The transaction's own id cannot show that, because the server reuses ids after a
// crash.
const (
	makeReceipts = `CREATE TABLE receipts (id text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now()); CREATE INDEX ON receipts (at)`
	// takeTurn waits for a lock, and returns no row if the receipt exists already. It also deletes up to two
	// old receipts.
	takeTurn = `WITH dropped AS (
			DELETE FROM receipts WHERE id = ANY (ARRAY(
				SELECT id FROM receipts WHERE at < now() - interval '1 day' ORDER BY at LIMIT 2 FOR UPDATE SKIP LOCKED)))
		INSERT INTO receipts (id) SELECT $2 FROM pg_advisory_xact_lock($1) ON CONFLICT DO NOTHING RETURNING true`
)

func (db *DB) transact(ctx context.Context, do func(context.Context, Tx) error) error {
	tx, err := db.SQL.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	// The rollback must also follow a panic, or SQLite's only connection would stay in use. After a commit it
	// does nothing.
	defer func() { _ = tx.Rollback() }()
	if err := do(ctx, Tx{tx, db}); err != nil {
		return err
	}
	return tx.Commit()
}

// Lock makes the transaction also exclude the transactions that have another key.
func (tx Tx) Lock(ctx context.Context, key string) error {
	if !tx.db.Shared() {
		return nil
	}
	return Exec(ctx, tx, `SELECT pg_advisory_xact_lock($1)`, tx.db.server.lockNumber(key))
}
