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
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/scratch"
)

const (
	// bridgeFlag makes this program the bridge to OpenCode's server, instead of Symphony.
	bridgeFlag       = "--opencode-bridge"
	passwordVariable = "OPENCODE_SERVER_PASSWORD"
	ledgerTimeout    = 5 * time.Second
)

// ledger reads OpenCode's own record of a session. Over ACP, OpenCode gives the
// tokens of a turn's last model call only, and errors without their status.
//
// The record is behind an HTTP server on the sandbox's loopback. So a bridge runs
// beside OpenCode, connects to a socket of Symphony's, and fetches one path for each connection.
type ledger struct {
	folder scratch.Folder
	port   string

	mu     sync.Mutex
	socket *net.UnixListener
}

func init() {
	if len(os.Args) != 4 || os.Args[1] != bridgeFlag {
		return
	}
	for {
		symphony, err := net.Dial("unix", os.Args[2])
		if err != nil {
			os.Exit(0)
		}
		if path, err := bufio.NewReader(symphony).ReadString('\n'); err == nil {
			fetch("http://opencode:"+os.Getenv(passwordVariable)+"@127.0.0.1:"+os.Args[3]+strings.TrimSpace(path), symphony)
		}
		symphony.Close()
	}
}

// fetch copies the body at an address, or nothing if there is none.
func fetch(address string, to io.Writer) {
	res, err := (&http.Client{Timeout: ledgerTimeout}).Get(address)
	if err != nil {
		return
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusOK {
		_, _ = io.Copy(to, res.Body) // What is cut short is not valid JSON.
	}
}

func openLedger() (*ledger, error) {
	// Not every sandbox has a loopback of its own.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer free.Close()
	l := &ledger{port: fmt.Sprint(free.Addr().(*net.TCPAddr).Port)}
	if l.folder, err = scratch.New(); err != nil {
		return nil, err
	}
	if l.socket, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(l.folder.Path, "s")}); err != nil {
		l.folder.Remove()
		return nil, err
	}
	return l, nil
}

func (l *ledger) close() {
	l.socket.Close()
	l.folder.Remove()
}

// bridged returns a command that starts the bridge, and then becomes OpenCode with its server on.
func (l *ledger) bridged(c proc.Command) (proc.Command, error) {
	self, err := os.Executable()
	socket := l.socket.Addr().String()
	c.Place = c.With(passwordVariable + "=" + rand.Text()).Reaching(proc.Reach{Read: []string{self, l.folder.Path}, Sockets: []string{socket}})
	script := `"$0" ` + bridgeFlag + ` "$1" ` + l.port + ` >/dev/null & shift; exec "$@" --hostname 127.0.0.1 --port ` + l.port
	c.Args = append(append(proc.Shell(script), self, socket), c.Args...)
	return c, err
}

// totals returns all that the session has spent.
func (l *ledger) totals(ctx context.Context, session sdk.SessionId) (tokens, float64, error) {
	var info struct {
		Cost   float64
		Tokens *struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Write int64 }
		}
	}
	if err := l.get(ctx, session, "", &info); err != nil {
		return tokens{}, 0, err
	}
	if info.Tokens == nil {
		return tokens{}, 0, errors.New("this OpenCode keeps no totals")
	}
	return tokens{info.Tokens.Input + info.Tokens.Cache.Write, info.Tokens.Output + info.Tokens.Reasoning}, info.Cost, nil
}

// lastStatus returns the HTTP status of the last model call, if that failed.
func (l *ledger) lastStatus(ctx context.Context, session sdk.SessionId) int {
	var last [1]struct {
		Info struct {
			Error struct{ Data struct{ StatusCode int } }
		}
	}
	_ = l.get(ctx, session, "/message?limit=1", &last) // without a status, the error's words decide
	return last[0].Info.Error.Data.StatusCode
}

func (l *ledger) get(ctx context.Context, session sdk.SessionId, path string, answer any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	deadline := time.Now().Add(ledgerTimeout)
	if err := errors.Join(ctx.Err(), l.socket.SetDeadline(deadline)); err != nil {
		return err
	}
	bridge, err := l.socket.Accept()
	if err != nil {
		return err
	}
	defer bridge.Close()
	if err := bridge.SetDeadline(deadline); err != nil {
		return err
	}
	fmt.Fprintln(bridge, "/session/"+url.PathEscape(string(session))+path)
	return json.NewDecoder(io.LimitReader(bridge, maxMessage)).Decode(answer)
}
