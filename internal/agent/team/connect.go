package team

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/symphony/symphony/internal/agent/httpclient"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/proc"
)

// connectTimeout is less than agents allow for the start of `symphony mcp`, so
// that a server which hangs does not cost them the team's tools too.
const connectTimeout = 20 * time.Second

// A remote is one of the user's MCP servers. All of a run's agents share one
// connection to it, made when the first needs it and again if it breaks.
type remote struct {
	server *Server
	name   string
	cfg    config.MCPServer

	mu      sync.Mutex
	current *connection
	running sync.WaitGroup
}

type connection struct {
	// ready is closed once the fields below are set.
	ready   chan struct{}
	session *mcp.ClientSession
	tools   []*mcp.Tool
	err     error
}

func (r *remote) connect(ctx context.Context) (*connection, error) {
	r.mu.Lock()
	if r.current == nil {
		conn := &connection{ready: make(chan struct{})}
		r.current = conn
		r.running.Go(func() { r.keep(conn) })
	}
	conn := r.current
	r.mu.Unlock()
	select {
	case <-conn.ready:
		return conn, conn.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// keep makes a connection, and holds it until it breaks or is closed.
func (r *remote) keep(conn *connection) {
	// The handshake that most servers know comes first. Some end at the sight of the newer one.
	stop, err := r.open(conn, "2025-11-25")
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		stop, err = r.open(conn, "")
	}
	if err != nil {
		conn.err = fmt.Errorf("the tools of MCP server %q are not available: %w", r.name, err)
		r.forget(conn)
		close(conn.ready)
		return
	}
	close(conn.ready)
	_ = conn.session.Wait() // A call that it breaks reports the reason.
	r.forget(conn)
	stop()
}

func (r *remote) open(conn *connection, version string) (stop func() string, err error) {
	transport, stop, err := r.transport()
	if err != nil {
		return nil, err
	}
	if err := r.greet(conn, transport, version); err != nil {
		return nil, fmt.Errorf("%w%s", err, stop())
	}
	return stop, nil
}

// forget has the next call make a new connection, unless one has been made since.
func (r *remote) forget(conn *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == conn {
		r.current = nil
	}
}

func (r *remote) close() {
	r.mu.Lock()
	conn := r.current
	r.mu.Unlock()
	if conn != nil {
		if <-conn.ready; conn.err == nil {
			conn.session.Close()
		}
	}
	r.running.Wait()
}

func (r *remote) greet(conn *connection, transport mcp.Transport, version string) (err error) {
	ctx, cancel := context.WithTimeout(r.server.ctx, connectTimeout)
	defer cancel()
	client := mcp.NewClient(implementation(), &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if conn.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			conn.session.Close()
		}
	}()
	var names []string
	for t, err := range conn.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		conn.tools, names = append(conn.tools, t), append(names, t.Name)
	}
	// A misspelt name would leave the real tool without its safeguard.
	for _, name := range slices.Concat(r.cfg.Idempotent, r.cfg.Approval) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s marks the tool %.60q, which the server lacks%s", config.FileName, name, document.SuggestOrList(name, names))
		}
	}
	return nil
}

// transport starts the server if it is a program. Stop ends that, and returns
// its last words for an error message.
func (r *remote) transport() (_ mcp.Transport, stop func() string, err error) {
	if r.cfg.URL != "" {
		client, err := httpclient.WithHeaders(r.cfg.Headers, r.server.environ)
		client.Transport = sessionEnder{client.Transport}
		return &mcp.StreamableClientTransport{Endpoint: r.cfg.URL, HTTPClient: client, DisableStandaloneSSE: true}, func() string { return "" }, err
	}
	stderr, err := os.CreateTemp(r.server.dir.Path, "stderr-")
	if err != nil {
		return nil, nil, err
	}
	defer stderr.Close()
	theirIn, in, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil, nil, err
	}
	defer theirOut.Close()

	// It outlives the server's context, to finish the calls that are seen through.
	process, err := proc.Start(context.Background(), proc.Command{
		Place: proc.Place{Dir: r.server.Root, Env: proc.Allowed(r.server.environ, r.cfg.Env...)},
		Args:  r.cfg.Command, Stdin: theirIn, Stdout: theirOut, Stderr: stderr,
	})
	if err != nil {
		in.Close()
		out.Close()
		return nil, nil, err
	}
	return &mcp.IOTransport{Reader: out, Writer: in}, func() string {
		in.Close()
		out.Close()
		process.Stop()
		<-process.Done()
		words, _ := readEnds(stderr.Name(), maxLogged)
		return strings.TrimRight("\n"+words, "\n")
	}, nil
}

// sessionEnder has a 404 end the session, as the protocol demands. The SDK goes on
// with a dead one if the answer has an error in its body.
type sessionEnder struct{ http.RoundTripper }

func (s sessionEnder) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.RoundTripper.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusNotFound && r.Header.Get("Mcp-Session-Id") != "" {
		response.Body.Close()
		response.Body = http.NoBody
	}
	return response, err
}
