// Package team serves the tools that agents call: the team's own, the user's
// commands, and those of the user's MCP servers.
//
// A run's process listens on a socket, and gives each turn of an agent a token.
// [Call] and [ServeMCP] are two clients of that socket, so a tool is permitted,
// logged and answered in the same way whichever an agent uses.
package team

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/run"
)

// The variables by which a client finds the server and proves who it is.
const (
	socketVariable = "SYMPHONY_SOCKET"
	keyVariable    = "SYMPHONY_ATTEMPT_KEY"
)

// Log is the log of the run that the tools act on.
type Log interface {
	Post(ctx context.Context, in run.Input) (run.Decision, error)
	View(ctx context.Context, read func(*run.State)) error
}

// Caller is one turn of an agent.
type Caller struct {
	Job run.JobID
	// Task is empty for the planner and the final review.
	Task  plan.ID
	Tools []string
	// Place is where the user's command tools run.
	Place proc.Place
	// PrivilegedPlace returns a place with the code as the user has it, for the tools that hold a secret or are not confined.
	PrivilegedPlace func() (_ proc.Place, release func(), err error)
	// OutcomeDir is a folder of the run's that outlives the process. It keeps the
	// outcome of each idempotent call until the log has it.
	OutcomeDir string
	// TokenFile is the file that is to hold its token, where no other turn can read. The
	// token itself would get onto command lines, which anyone can.
	TokenFile string
	// Refusals is told what the sandbox refuses to those tools.
	Refusals refusal.Reporter
	// Notices, if set, returns what else the agent should be told with its next mail, or nothing.
	Notices func() string
	// BeforeCall, if set, sees a call's arguments before they are masked and logged.
	BeforeCall func(ctx context.Context, arguments string)
	// Each of these, if nil, takes its tool away.
	Query      func(ctx context.Context, text string) (answer string, symbols []change.Symbol, err error)
	Checkpoint func(ctx context.Context) (run.Input, error)
	RunGates   func(ctx context.Context) (report string, passed bool, err error)
}

// Server serves the tools of one run.
type Server struct {
	// Root is the folder in which the user's MCP servers start: their checkout,
	// never a workspace. Set it before the first Admit. Empty means the current one.
	Root string
	// Mask takes the secrets out of what is logged or sent on. Listen sets it to change nothing.
	Mask func(string) string

	log      Log
	settings config.Settings
	environ  []string
	dir      scratch.Folder
	http     *http.Server
	remotes  map[string]*remote

	ctx  context.Context
	stop context.CancelFunc

	mu       sync.Mutex
	sessions map[string]*session // by token
	requests sync.WaitGroup
}

// Listen starts a server. The user's tools take the variables that they name from environ.
func Listen(log Log, s config.Settings, environ []string) (*Server, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, fmt.Errorf("make a folder for the team's socket: %w", err)
	}
	server := &Server{log: log, settings: s, environ: environ, dir: dir, remotes: map[string]*remote{}, sessions: map[string]*session{}}
	server.Mask = func(text string) string { return text }
	listener, err := net.Listen("unix", server.socket())
	if err != nil {
		dir.Remove()
		return nil, fmt.Errorf("open the team's socket: %w", err)
	}
	for name, cfg := range s.MCPServers {
		server.remotes[name] = &remote{server: server, name: name, cfg: cfg}
	}
	server.ctx, server.stop = context.WithCancel(context.Background())
	server.http = &http.Server{Handler: server.routes(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.http.Serve(listener) }() // It ends with Close.
	return server, nil
}

func (s *Server) socket() string { return filepath.Join(s.dir.Path, "team") }

// Register returns the caller's place, with what a turn needs there to reach its tools.
//
// Revoke ends that. It stops the turn's calls, except those that are idempotent
// or approved, and waits for them all: afterwards no tool touches the workspace.
func (s *Server) Register(c Caller) (_ proc.Place, revoke func(), err error) {
	token := rand.Text()
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.TokenFile), 0o700), os.WriteFile(c.TokenFile, []byte(token), 0o600)); err != nil {
		return proc.Place{}, nil, err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	admitted := &session{Caller: c, server: s, admitted: ctx}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[token] = admitted
	place := c.Place.With(socketVariable+"="+s.socket(), keyVariable+"="+c.TokenFile).Reaching(proc.Reach{Read: []string{c.TokenFile}, Sockets: []string{s.socket()}})
	return place, func() {
		s.mu.Lock()
		delete(s.sessions, token)
		s.mu.Unlock()
		cancel()
		admitted.requests.Wait()
		_ = os.Remove(c.TokenFile) // It opens nothing now.
	}, nil
}

// enter begins a request of the session with that token. Its context ends when
// the client goes or the token is revoked.
func (s *Server) enter(ctx context.Context, token string) (_ context.Context, c *session, leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c = s.sessions[token]; c == nil || s.ctx.Err() != nil {
		return nil, nil, nil, errOver
	}
	s.requests.Add(1)
	c.requests.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(c.admitted, cancel)
	return ctx, c, func() {
		unlink()
		cancel()
		c.requests.Done()
		s.requests.Done()
	}, nil
}

// Close revokes every token, and then ends the user's MCP servers.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.requests.Wait()
	var remotes sync.WaitGroup
	for _, r := range s.remotes {
		remotes.Go(r.close)
	}
	remotes.Wait()
	defer s.dir.Remove()
	return s.http.Close()
}
