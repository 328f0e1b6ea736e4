package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// Patience is how long a call is tried while the server cannot be reached.
	Patience = 5 * time.Minute
	// tryFor bounds one try, since a cut network gives no error.
	tryFor = 15 * time.Second

	// Beat is how often a process that holds something shows that it is alive.
	Beat = 3 * time.Second
	// Lease is the silence after which others may take what it holds.
	Lease = 20 * time.Second
)

// Persist calls do until no outage makes it fail.
func (db *DB) Persist(ctx context.Context, do func(context.Context) error) error {
	if !db.Shared() {
		return do(ctx)
	}
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		try, cancel := context.WithTimeout(ctx, tryFor)
		err := do(try)
		cancel()
		if ctx.Err() != nil || !passing(err) {
			return err
		}
		if !hasCode(err, busyCodes) {
			db.server.lastOutage.Store(time.Now().UnixMilli())
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the database has been out of reach for %v: %w", Patience, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

var (
	// busyCodes begin the codes of a deadlock and a lack of connections, which stop nobody's heartbeat.
	busyCodes = []string{"40", "53300"}
	// outageCodes are for a lost connection, a shutdown, a session that was ended, and a server that has become a replica.
	outageCodes = []string{"08", "57P", "25P03", "25006"}
)

func hasCode(err error, codes []string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
}

// passing says that the same call may well succeed later.
func passing(err error) bool {
	if _, answered := errors.AsType[*pgconn.PgError](err); answered {
		return hasCode(err, busyCodes) || hasCode(err, outageCodes)
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	lost := []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed, context.DeadlineExceeded}
	return network || connecting || slices.ContainsFunc(lost, func(target error) bool { return errors.Is(err, target) })
}

// Overdue is SQL that is true once a column of heartbeats is older than the [Lease].
func (db *DB) Overdue(heartbeat string) string {
	return fmt.Sprintf("%s - %s >= %d", db.Now(), heartbeat, Lease.Milliseconds())
}

// Silent is [DB.Overdue], with the time counted from the end of the last outage
// that the server or this process knows of, since nobody can beat during one.
func (db *DB) Silent(heartbeat string) string {
	if db.Shared() {
		if time.Since(time.UnixMilli(db.server.lastOutage.Load())) < Lease {
			return "FALSE"
		}
		heartbeat = "greatest(" + heartbeat + ", " + millis("pg_postmaster_start_time()") + ")"
	}
	return db.Overdue(heartbeat)
}
