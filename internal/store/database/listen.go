package database

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Announce tells every listener on a server, once the transaction has committed.
// A file has no listeners.
func (tx Tx) Announce(ctx context.Context, news string) error {
	if !tx.db.Shared() {
		return nil
	}
	return Exec(ctx, tx, `SELECT pg_notify($1, $2)`, tx.db.Schema(), news)
}

// Listen passes on what is announced on a server, until ctx ends. What is
// announced during an outage is missed, so look from time to time as well.
func (db *DB) Listen(ctx context.Context, hear func(news string)) {
	for ctx.Err() == nil {
		_ = db.server.listen(ctx, hear) // Queries report whatever lasts.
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
		waiting, cancel := context.WithTimeout(ctx, Beat)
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
