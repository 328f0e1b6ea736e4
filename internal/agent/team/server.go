// Package team serves the tools that agents call. These are the team's own tools (such as claim, send and
// run_gates), the user's command tools, and the tools of the user's MCP servers.
//
// The process that owns a run starts a [Server] on a Unix socket, and gives each turn of an agent a token.
// [Call] (for `symphony tool`) and [ServeMCP] (for `symphony mcp`) are both clients of that socket. A tool
// is therefore permitted, logged and answered in the same way, whichever of them an agent uses.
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

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/scratch"
	"github.com/symphony/symphony/internal/run"
)

// The environment variables that give a client the server's socket and the file with its token.
const (
	socketVariable = "SYMPHONY_SOCKET"
	keyVariable    = "SYMPHONY_ATTEMPT_KEY"
)

// Log is the log of the run that the tools act on.
type Log interface {
	Post(ctx context.Context, in run.Input) (run.Decision, error)
	View(ctx context.Context, read func(*run.State)) error
}

// Caller describes one turn of an agent to the server.
type Caller struct {
	Job run.JobID
	// Task is empty for the planner and the final review.
	Task  plan.ID
	Tools []string
	// Mark is put on a person's mail. See [brief.Attempt.Mark].
	Mark string
	// Inbox is the name by which the agent calls the tool inbox. It is empty if the agent lacks that tool.
	Inbox string
	// Place is where the user's command tools run.
	Place proc.Place
	// PrivilegedPlace returns a place with the user's own code, without any agent's changes. Tools that hold
	// a secret or have no sandbox run there.
	PrivilegedPlace func() (_ proc.Place, release func(), err error)
	// OutcomeDir is a folder of the run that outlives the process. It keeps the outcome of each idempotent
	// call until that outcome is in the log.
	OutcomeDir string
	// TokenFile is the file to which the server writes the caller's token. No other turn may be able to read
	// it. The token is passed in a file because a variable would end up on command lines, which any user can
	// read.
	TokenFile string
	// Refusals is told what the sandbox refuses to the user's command tools.
	Refusals refusal.Reporter
	// Notices, if set, returns text to show the agent with its next mail, or "".
	Notices func() string
	// BeforeCall, if set, sees a call's arguments before they are masked and logged.
	BeforeCall func(ctx context.Context, arguments string)
	// These implement query_context, checkpoint and run_gates. If one is nil, the caller does not get that
	// tool.
	Query      func(ctx context.Context, text string) (answer string, symbols []change.Symbol, err error)
	Checkpoint func(ctx context.Context) (run.Input, error)
	RunGates   func(ctx context.Context) (report string, passed bool, err error)
}

// Server serves the tools of one run.
type Server struct {
	// Root is the folder in which the user's MCP servers start: the user's checkout, and never a workspace.
	// Set it before the first call of Register. If it is empty, they start in the current folder.
	Root string
	// Mask removes secrets from text that is logged or passed on. The default changes nothing.
	Mask func(string) string

	log        Log
	settings   config.Settings
	environ    []string
	dir        scratch.Folder
	http       *http.Server
	mcpServers map[string]*mcpServer

	ctx  context.Context
	stop context.CancelFunc

	mu       sync.Mutex
	sessions map[string]*session // by token
	requests sync.WaitGroup
}

// Listen starts a server. The user's tools get the variables that their settings name from environ.
func Listen(log Log, s config.Settings, environ []string) (*Server, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, fmt.Errorf("make a folder for the team's socket: %w", err)
	}
	server := &Server{log: log, settings: s, environ: environ, dir: dir, mcpServers: map[string]*mcpServer{}, sessions: map[string]*session{}}
	server.Mask = func(text string) string { return text }
	listener, err := net.Listen("unix", server.socket())
	if err != nil {
		dir.Remove()
		return nil, fmt.Errorf("open the team's socket: %w", err)
	}
	for name, cfg := range s.MCPServers {
		server.mcpServers[name] = &mcpServer{server: server, name: name, cfg: cfg}
	}
	server.ctx, server.stop = context.WithCancel(context.Background())
	server.http = &http.Server{Handler: server.routes()} // It has no deadlines, which would pass while Symphony is suspended.
	go func() { _ = server.http.Serve(listener) }()      // Serve returns when the server is closed.
	return server, nil
}

func (s *Server) socket() string { return filepath.Join(s.dir.Path, "team") }

// Register lets a caller use its tools. It returns the caller's place, with the variables and the sandbox
// access that are needed to reach the server.
//
// revoke ends that access. It cancels the turn's calls, except for idempotent or approved ones, and waits
// for all of them. After revoke returns, no tool touches the workspace.
func (s *Server) Register(c Caller) (_ proc.Place, revoke func(), err error) {
	token := rand.Text()
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.TokenFile), 0o700), os.WriteFile(c.TokenFile, []byte(token), 0o600)); err != nil {
		return proc.Place{}, nil, err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	registered := &session{Caller: c, server: s, ctx: ctx}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[token] = registered
	place := c.Place.With(socketVariable+"="+s.socket(), keyVariable+"="+c.TokenFile).Reaching(proc.Reach{Read: []string{c.TokenFile}, Sockets: []string{s.socket()}})
	return place, func() {
		s.mu.Lock()
		delete(s.sessions, token)
		s.mu.Unlock()
		cancel()
		registered.requests.Wait()
		_ = os.Remove(c.TokenFile) // The token is no longer valid, so a failure is harmless.
	}, nil
}

// beginRequest starts a request in the session with that token. The returned context ends when the client
// disconnects or the token is revoked.
func (s *Server) beginRequest(ctx context.Context, token string) (_ context.Context, c *session, endRequest func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c = s.sessions[token]; c == nil || s.ctx.Err() != nil {
		return nil, nil, nil, errTurnOver
	}
	s.requests.Add(1)
	c.requests.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(c.ctx, cancel)
	return ctx, c, func() {
		unlink()
		cancel()
		c.requests.Done()
		s.requests.Done()
	}, nil
}

// Close revokes every token, and then stops the user's MCP servers.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.requests.Wait()
	var servers sync.WaitGroup
	for _, r := range s.mcpServers {
		servers.Go(r.close)
	}
	servers.Wait()
	defer s.dir.Remove()
	return s.http.Close()
}
