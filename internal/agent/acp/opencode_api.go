package acp

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/model/tokens"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/proc/scratch"
)

const (
	// bridgeFlag makes the symphony binary run as the bridge to OpenCode's server.
	bridgeFlag        = "--opencode-bridge"
	passwordVariable  = "OPENCODE_SERVER_PASSWORD"
	sessionAPITimeout = 5 * time.Second
)

// sessionAPI reads a session's usage, errors and retries from OpenCode's HTTP API. Over ACP, OpenCode gives only the
// tokens of a turn's last model call, gives errors without their HTTP status, and says nothing while it retries.
// Answers to requests for permission go through the API too. See [sessionAPI.answerPermission].
//
// The API listens on the sandbox's loopback, which Symphony cannot reach. So a bridge process runs beside
// OpenCode, connects to a Unix socket of Symphony's, and makes one request for each connection. Symphony sends it a
// line with the request's method, path and body.
type sessionAPI struct {
	folder scratch.Folder
	port   string
	// hasBridge is true if the bridge connected for the latest call.
	hasBridge atomic.Bool

	mu     sync.Mutex
	socket *net.UnixListener
}

// When the binary is started with bridgeFlag, it runs the bridge and never reaches main.
func init() {
	if len(os.Args) != 4 || os.Args[1] != bridgeFlag {
		return
	}
	for {
		symphony, err := net.Dial("unix", os.Args[2])
		if err != nil {
			os.Exit(0)
		}
		line, _ := bufio.NewReader(symphony).ReadString('\n')
		if request := strings.SplitN(line, " ", 3); len(request) == 3 {
			fetch(request[0], "http://opencode:"+os.Getenv(passwordVariable)+"@127.0.0.1:"+os.Args[3]+request[1], strings.TrimSpace(request[2]), symphony)
		}
		symphony.Close()
	}
}

// fetch makes a request, and copies the body of the response to to. It writes nothing if the request fails.
func fetch(method, address, body string, to io.Writer) {
	ctx, cancel := awake.WithTimeout(context.Background(), sessionAPITimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // The server may close an idle connection just as it is used again.
	res, err := (&http.Client{}).Do(req)
	if err != nil {
		return
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusOK {
		_, _ = io.Copy(to, res.Body) // A truncated body is not valid JSON, so the reader notices.
	}
}

func openSessionAPI() (*sessionAPI, error) {
	// Pick a free port, because not every sandbox has a loopback of its own.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer free.Close()
	l := &sessionAPI{port: fmt.Sprint(free.Addr().(*net.TCPAddr).Port)}
	if l.folder, err = scratch.New(); err != nil {
		return nil, err
	}
	if l.socket, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(l.folder.Path, "s")}); err != nil {
		l.folder.Remove()
		return nil, err
	}
	return l, nil
}

func (l *sessionAPI) close() {
	l.socket.Close()
	l.folder.Remove()
}

// bridged wraps OpenCode's command, so that it starts the bridge and then runs OpenCode with its HTTP server
// on.
func (l *sessionAPI) bridged(c proc.Command) (proc.Command, error) {
	self, err := os.Executable()
	socket := l.socket.Addr().String()
	c.Place = c.With(passwordVariable + "=" + rand.Text()).Reaching(proc.Reach{Read: []string{self, l.folder.Path}, Sockets: []string{socket}})
	script := `"$0" ` + bridgeFlag + ` "$1" ` + l.port + ` >/dev/null & shift; exec "$@" --hostname 127.0.0.1 --port ` + l.port
	c.Args = append(append(proc.Shell(script), self, socket), c.Args...)
	return c, err
}

// totals returns the tokens and dollars that the whole session has used.
func (l *sessionAPI) totals(ctx context.Context, session sdk.SessionId) (tokens.Usage, float64, error) {
	var info struct {
		Cost   float64
		Tokens *struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Write, Read int64 }
		}
	}
	if err := l.get(ctx, "/session/"+url.PathEscape(string(session)), &info); err != nil {
		return tokens.Usage{}, 0, err
	}
	if info.Tokens == nil {
		return tokens.Usage{}, 0, errors.New("this OpenCode keeps no totals")
	}
	n := info.Tokens
	return tokens.Usage{Input: n.Input, Output: n.Output + n.Reasoning, CacheWrite: n.Cache.Write, CacheRead: n.Cache.Read}, info.Cost, nil
}

// lastStatus returns the HTTP status of the last model call if that call failed, and otherwise zero.
func (l *sessionAPI) lastStatus(ctx context.Context, session sdk.SessionId) int {
	var last [1]struct {
		Info struct {
			Error struct{ Data struct{ StatusCode int } }
		}
	}
	_ = l.get(ctx, "/session/"+url.PathEscape(string(session))+"/message?limit=1", &last) // Without a status, the error is classified by its text.
	return last[0].Info.Error.Data.StatusCode
}

// retry reports whether the session is waiting to try a model call again.
func (l *sessionAPI) retry(ctx context.Context, session sdk.SessionId) (retry, bool) {
	var all map[sdk.SessionId]struct {
		Type, Message string
		Next          int64
	}
	_ = l.get(ctx, "/session/status", &all) // The next poll asks again.
	status := all[session]
	return retry{programError: errorOf(0, status.Message), delay: max(time.Until(time.UnixMilli(status.Next)), time.Millisecond)}, status.Type == "retry"
}

func (l *sessionAPI) get(ctx context.Context, path string, answer any) error {
	return l.call(ctx, http.MethodGet, path, nil, answer)
}

// call makes a request through the bridge. The body is JSON on one line, or empty.
func (l *sessionAPI) call(ctx context.Context, method, path string, body []byte, answer any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := errors.Join(ctx.Err(), l.socket.SetDeadline(time.Time{})); err != nil {
		return err
	}
	accepting := awake.AfterFunc(sessionAPITimeout, func() { _ = l.socket.SetDeadline(time.Now()) })
	bridge, err := l.socket.Accept()
	accepting.Stop()
	if l.hasBridge.Store(err == nil); err != nil {
		return err
	}
	defer bridge.Close()
	defer awake.AfterFunc(sessionAPITimeout, func() { bridge.Close() }).Stop()
	fmt.Fprintln(bridge, method, path, string(body))
	return json.NewDecoder(io.LimitReader(bridge, maxMessage)).Decode(answer)
}
