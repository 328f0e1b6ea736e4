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

// Transact does all that do does, exactly once, or none of it. Transactions with
// the same key take turns. After an outage do is called again, from the start.
func (db *DB) Transact(ctx context.Context, key string, do func(context.Context, Tx) error) error {
	if !db.Shared() { // SQLite has one writer anyway.
		return db.transact(ctx, do)
	}
	receipt := rand.Text()
	return db.Persist(ctx, func(ctx context.Context) error {
		return db.transact(ctx, func(ctx context.Context, tx Tx) error {
			if first, err := First[bool](ctx, tx, takeTurn, db.server.lockNumber(key), receipt); !first || err != nil {
				return err
			}
			return do(ctx, tx)
		})
	})
}

// A transaction leaves a receipt, from which a later try learns that a commit took effect although its
// answer was lost. The transaction's own id cannot tell: after a crash the server gives it to another.
const (
	makeReceipts = `CREATE TABLE receipts (id text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now()); CREATE INDEX ON receipts (at)`
	// takeTurn waits for a lock, and gives no row if the receipt is there already. It also drops up to two old ones.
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
	// After a panic too, or SQLite's only connection would stay taken. After a commit this does nothing.
	defer func() { _ = tx.Rollback() }()
	if err := do(ctx, Tx{tx, db}); err != nil {
		return err
	}
	return tx.Commit()
}

// Lock makes the transaction take turns with those of a further key too.
func (tx Tx) Lock(ctx context.Context, key string) error {
	if !tx.db.Shared() {
		return nil
	}
	return Exec(ctx, tx, `SELECT pg_advisory_xact_lock($1)`, tx.db.server.lockNumber(key))
}
