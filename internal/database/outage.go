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

	// A process that holds something shows at each Beat that it is alive. After a
	// Lease of silence, others may take it.
	Beat  = 3 * time.Second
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
		if db.server.lastOutage.Store(time.Now().UnixMilli()); time.Now().After(deadline) {
			return fmt.Errorf("the database has been out of reach for %v: %w", Patience, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// passingCodes begin the codes of a lost connection, a deadlock, a lack of
// connections, a shutdown, a session that was ended, and a server that has become a replica.
var passingCodes = []string{"08", "40", "53300", "57P", "25P03", "25006"}

// passing says that the same call may well succeed later.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(passingCodes, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	lost := []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed, context.DeadlineExceeded, errUndecided}
	return network || connecting || slices.ContainsFunc(lost, func(target error) bool { return errors.Is(err, target) })
}

// Silent is SQL that is true once a column of heartbeats is older than the
// [Lease]. Nobody can beat during an outage, so the time counts from the last
// one's end, as far as the server or this process knows of it.
func (db *DB) Silent(heartbeat string) string {
	if db.Shared() {
		if time.Since(time.UnixMilli(db.server.lastOutage.Load())) < Lease {
			return "FALSE"
		}
		heartbeat = "greatest(" + heartbeat + ", " + millis("pg_postmaster_start_time()") + ")"
	}
	return fmt.Sprintf("%s - %s >= %d", db.Now(), heartbeat, Lease.Milliseconds())
}
