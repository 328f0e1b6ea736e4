package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Announce sends a message to every listener on a server when the transaction commits. It does nothing for
// SQLite.
func (tx Tx) Announce(ctx context.Context, message string) error {
	if !tx.db.Shared() {
		return nil
	}
	return Exec(ctx, tx, `SELECT pg_notify($1, $2)`, tx.db.Schema(), message)
}

// Listen passes on the messages of [Tx.Announce], until ctx ends. Messages that are sent during an outage
// are lost, so callers must also poll.
func (db *DB) Listen(ctx context.Context, hear func(message string)) {
	for ctx.Err() == nil {
		_ = db.server.listen(ctx, hear) // Queries report any lasting error.
		select {
		case <-ctx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (s *server) listen(ctx context.Context, hear func(string)) error {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `LISTEN `+pgx.Identifier{s.schema}.Sanitize())
	for err == nil {
		waiting, cancel := context.WithTimeout(ctx, HeartbeatEvery)
		var heard *pgconn.Notification
		if heard, err = conn.WaitForNotification(waiting); err == nil {
			hear(heard.Payload)
		} else if waiting.Err() != nil { // Only sending shows that the network is cut.
			err = conn.Ping(ctx)
		}
		cancel()
	}
	return err
}
