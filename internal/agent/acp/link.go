package acp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/proc"
)

// maxMessage bounds one line from a program. A request to edit a file quotes all of it.
const maxMessage = 64 << 20

// link is a running program and the connection to it.
//
// The SDK makes the calls and matches their responses. What the program says
// unasked is read here, because the SDK drops the connection when a thousand
// updates queue up, as they do when a long session is loaded.
type link struct {
	process *proc.Process
	conn    *sdk.Connection
	stdin   *os.File
	// heardAll is closed when the program's output has ended, and broken is then
	// set if that was for another reason than its exit.
	heardAll chan struct{}
	broken   error
}

// listener receives what a program says unasked, one call at a time.
type listener interface {
	// heard is called for every message, before any other method.
	heard()
	updated(sdk.SessionNotification)
	asked(sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome
	noise(line string)
}

// response answers a program's request.
type response struct {
	Version string                         `json:"jsonrpc"`
	ID      json.RawMessage                `json:"id"`
	Result  *sdk.RequestPermissionResponse `json:"result,omitempty"`
	Error   *sdk.RequestError              `json:"error,omitempty"`
}

// connect starts a program, which runs until close.
func connect(ctx context.Context, c proc.Command, to listener) (*link, error) {
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirStdin.Close()
	stdout, theirStdout := io.Pipe()
	c.Stdin, c.Stdout = theirStdin, theirStdout
	process, err := proc.Start(context.WithoutCancel(ctx), c)
	if err != nil {
		stdin.Close()
		return nil, err
	}
	go func() {
		<-process.Done()
		theirStdout.Close()
	}()

	responses, forward := io.Pipe()
	l := &link{process: process, stdin: stdin, conn: sdk.NewConnection(nil, lossy{stdin}, responses), heardAll: make(chan struct{})}
	l.conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-l.conn.Done()
		responses.Close()
	}()
	go func() {
		l.broken = l.listen(stdout, forward, to)
		process.Stop()
		close(l.heardAll)
		// Given a last response and the end at once, the SDK picks either.
		time.AfterFunc(250*time.Millisecond, func() { forward.Close() })
		_, _ = io.Copy(io.Discard, stdout)
	}()
	return l, nil
}

func (l *link) listen(stdout io.Reader, responses io.Writer, to listener) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	lines.Split(scanLongLines())
	for lines.Scan() {
		// A banner or an escape sequence may share its line with a message.
		line := lines.Bytes()
		start := max(bytes.IndexByte(line, '{'), 0)
		var m struct {
			Version    string `json:"jsonrpc"`
			Method     string
			ID, Params json.RawMessage
		}
		if json.Unmarshal(line[start:], &m) != nil || m.Version != "2.0" {
			to.noise(string(line))
			continue
		}
		to.noise(string(line[:start]))
		to.heard()
		switch {
		case m.Method == "":
			_, _ = responses.Write(append(bytes.Clone(line[start:]), '\n')) // fails once nobody waits
		case m.ID != nil:
			l.reply(answer(m.ID, m.Method, m.Params, to))
		case m.Method == sdk.ClientMethodSessionUpdate:
			// An update of a kind that is newer than the SDK is skipped.
			if update := (sdk.SessionNotification{}); json.Unmarshal(m.Params, &update) == nil {
				to.updated(update)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("the agent sent a message of more than 64 MB")
	}
	return lines.Err()
}

// scanLongLines is [bufio.ScanLines] without its search from the start after each
// read, which takes a minute over a line that a pipe delivers in thousands of pieces.
func scanLongLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// answer grants no capability but to ask for permission.
func answer(id json.RawMessage, method string, params json.RawMessage, to listener) response {
	r := response{Version: "2.0", ID: id}
	var request sdk.RequestPermissionRequest
	if method != sdk.ClientMethodSessionRequestPermission {
		r.Error = sdk.NewMethodNotFound(method)
	} else if err := json.Unmarshal(params, &request); err != nil {
		r.Error = sdk.NewInvalidParams(err.Error())
	} else {
		r.Result = &sdk.RequestPermissionResponse{Outcome: to.asked(request)}
	}
	return r
}

// reply does not wait, since the program may be waiting for us to read. A file
// keeps each write whole.
func (l *link) reply(r response) {
	go func() { _ = json.NewEncoder(l.stdin).Encode(r) }()
}

// lost says why there is no connection any more, or is nil while there is one.
func (l *link) lost() error {
	select {
	case <-l.conn.Done():
	default:
		return nil
	}
	select {
	case <-l.heardAll:
		return cmp.Or(l.broken, errors.New("the agent ended without answering"))
	default:
		return errors.New("the agent sent a response that is too long")
	}
}

// lossy hides that a program has stopped reading, so that its death has one
// sign: the end of its output.
type lossy struct{ io.Writer }

func (w lossy) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

// close ends the program's tree, and returns how the program ended.
func (l *link) close() (proc.Exit, error) {
	l.stdin.Close()
	l.process.Stop()
	exit, err := l.process.Wait()
	<-l.heardAll
	return exit, err
}
