// Package dbtest starts PostgreSQL servers for tests, from the programs on the PATH.
package dbtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/proc/tooltest"
	"github.com/symphony/symphony/internal/store/database"
)

// Server is a PostgreSQL server that does not outlive the test's process.
type Server struct {
	folder   scratch.Folder
	settings []string
	process  *proc.Process
}

// Start starts a server of a test's own. It listens on a socket in its folder,
// and on any address that the settings, each NAME=VALUE, give.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	tooltest.Need(t, "postgres")
	s, err := start(settings)
	if err != nil {
		tooltest.Unavailable(t, "PostgreSQL does not start: "+err.Error())
	}
	t.Cleanup(func() {
		s.Stop()
		s.folder.Remove()
	})
	return s
}

// shared is the server behind [URL], once a test has asked for it.
var shared *Server

var startShared = sync.OnceValue(func() (err error) {
	shared, err = start([]string{"fsync=off", "max_connections=400"})
	return err
})

// Main runs a package's tests, and then stops the server that they share. A TestMain needs it if it
// looks for leaked goroutines.
type Main struct{ *testing.M }

// Run runs the tests, and returns their exit code.
func (m Main) Run() int {
	code := m.M.Run()
	if shared != nil && shared.process != nil {
		shared.Stop()
		shared.folder.Remove()
	}
	return code
}

// URL returns the address of a new schema, on a server that all tests of a package share.
func URL(t testing.TB) string {
	t.Helper()
	tooltest.Need(t, "postgres")
	if err := startShared(); err != nil {
		tooltest.Unavailable(t, "PostgreSQL does not start: "+err.Error())
	}
	return shared.NewSchema()
}

// Connect returns the database at a new [URL].
func Connect(t testing.TB) *database.DB {
	t.Helper()
	address, err := database.ParseAddress(URL(t))
	if err != nil {
		t.Fatal(err)
	}
	db, err := database.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// NeedPgvector ends the test unless the shared server can load pgvector, as [tooltest.Need] does.
func NeedPgvector(t testing.TB) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	// The rollback leaves it to the code under test to create the extension.
	if _, err := conn.Exec(t.Context(), `BEGIN; SELECT pg_advisory_xact_lock(hashtext('pgvector'));
		CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public; ROLLBACK`); err != nil {
		tooltest.Unavailable(t, "this test needs pgvector (see .ci/install-tools): "+err.Error())
	}
}

func start(settings []string) (s *Server, err error) {
	s = &Server{settings: settings}
	if s.folder, err = scratch.New(); err != nil {
		return nil, err
	}
	args := unprivileged("initdb", "--no-sync", "--auth=trust", "--username=symphony", "--encoding=UTF8", "--locale=C", s.path("data"))
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, out)
	}
	if err := os.WriteFile(s.path("data/pg_hba.conf"), []byte("local all all trust\nhost all all samenet trust\n"), 0o600); err != nil {
		return nil, err
	}
	return s, s.Resume()
}

// unprivileged has root pass for another user, since PostgreSQL refuses root.
func unprivileged(args ...string) []string {
	if os.Geteuid() != 0 {
		return args
	}
	return append([]string{"unshare", "--map-user=65534", "--map-group=65534"}, args...)
}

func (s *Server) path(name string) string { return filepath.Join(s.folder.Path, name) }

// URL is the address of the server's one database, by its socket.
func (s *Server) URL() string {
	return "postgres:///postgres?user=symphony&host=" + url.QueryEscape(s.folder.Path)
}

// NewSchema returns the address of a schema that nothing has used.
func (s *Server) NewSchema() string {
	return s.URL() + "&search_path=t" + strings.ToLower(rand.Text())
}

// Resume starts the server on its files, and waits until it answers.
func (s *Server) Resume() error {
	args := []string{"postgres", "-D", s.path("data"), "-k", s.folder.Path, "-c", "listen_addresses="}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx := context.Background()
	s.process, err = proc.Start(ctx, proc.Command{Place: proc.Place{Dir: s.folder.Path, Env: proc.Allowed(os.Environ())}, Args: unprivileged(args...), Stderr: log})
	for err == nil {
		if conn, err := pgx.Connect(ctx, s.URL()); err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-s.process.Done():
			said, _ := os.ReadFile(log.Name())
			err = fmt.Errorf("postgres ended: %s", said)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return err
}

// Stop ends the server as a crash would: nothing is saved, and connections are cut.
func (s *Server) Stop() {
	var pid int
	text, _ := os.ReadFile(s.path("data/postmaster.pid"))
	if _, err := fmt.Sscan(string(text), &pid); err == nil {
		_ = syscall.Kill(pid, syscall.SIGQUIT)
	}
	_, _ = s.process.Wait()
}
