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
	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/proc"
)

// maxMessage limits one line from a program, in bytes. It is large because a request to edit a file quotes
// the whole file.
const maxMessage = 64 << 20

// client is the ACP connection to a running program.
//
// The SDK sends calls and matches their responses. The client reads the program's notifications and requests
// itself, because the SDK drops the connection when a thousand updates queue up. That happens when a long
// session is loaded.
type client struct {
	process *proc.Process
	conn    *sdk.Connection
	stdin   *os.File
	// beforeAnswer, if set, is called before the answer to a request for permission is sent.
	beforeAnswer answerHook
	// outputEnded is closed when the program's output has ended. readErr is then set, unless the output ended
	// because the program exited.
	outputEnded chan struct{}
	readErr     error
}

// listener receives a program's notifications and requests, one at a time.
type listener interface {
	// onMessage is called for every ACP message, before the method for that kind of message.
	onMessage()
	onUpdate(sdk.SessionNotification)
	onClaudeNotice(message gjson.Result)
	onPermissionRequest(sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome
	onOtherOutput(line string)
}

// answerHook gets the answer to a request for permission. It may take its time.
type answerHook func(sdk.RequestPermissionRequest, sdk.RequestPermissionOutcome)

// response answers a program's request.
type response struct {
	Version string                         `json:"jsonrpc"`
	ID      json.RawMessage                `json:"id"`
	Result  *sdk.RequestPermissionResponse `json:"result,omitempty"`
	Error   *sdk.RequestError              `json:"error,omitempty"`
}

// connect starts a program and connects to it. The program runs until close is called.
func connect(ctx context.Context, c proc.Command, to listener, beforeAnswer answerHook) (*client, error) {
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
	l := &client{
		process: process, stdin: stdin, beforeAnswer: beforeAnswer,
		conn: sdk.NewConnection(nil, ignoreWriteErrors{stdin}, responses), outputEnded: make(chan struct{}),
	}
	l.conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-l.conn.Done()
		responses.Close()
	}()
	go func() {
		l.readErr = l.listen(stdout, forward, to)
		process.Stop()
		close(l.outputEnded)
		// Close later: if the SDK gets the last response and EOF together, it may see either one first.
		time.AfterFunc(250*time.Millisecond, func() { forward.Close() })
		_, _ = io.Copy(io.Discard, stdout)
	}()
	return l, nil
}

func (l *client) listen(stdout io.Reader, responses io.Writer, to listener) error {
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
			to.onOtherOutput(string(line))
			continue
		}
		to.onOtherOutput(string(line[:start]))
		to.onMessage()
		switch {
		case m.Method == "":
			_, _ = responses.Write(append(bytes.Clone(line[start:]), '\n')) // This fails once the SDK has stopped reading.
		case m.ID != nil:
			l.answer(m.ID, m.Method, m.Params, to)
		case m.Method == sdk.ClientMethodSessionUpdate:
			// An update of a kind that is newer than the SDK is skipped.
			if update := (sdk.SessionNotification{}); json.Unmarshal(m.Params, &update) == nil {
				to.onUpdate(update)
			}
		case m.Method == claudeNotice:
			to.onClaudeNotice(gjson.GetBytes(m.Params, "message"))
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("the agent sent a message of more than 64 MB")
	}
	return lines.Err()
}

// scanLongLines returns a [bufio.ScanLines] that does not search from the start of the line after each read.
// That search takes a minute for a line that a pipe delivers in thousands of pieces.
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

// answer answers a program's request. Only requests for permission are supported.
func (l *client) answer(id json.RawMessage, method string, params json.RawMessage, to listener) {
	r := response{Version: "2.0", ID: id}
	var request sdk.RequestPermissionRequest
	if method != sdk.ClientMethodSessionRequestPermission {
		r.Error = sdk.NewMethodNotFound(method)
	} else if err := json.Unmarshal(params, &request); err != nil {
		r.Error = sdk.NewInvalidParams(err.Error())
	} else {
		r.Result = &sdk.RequestPermissionResponse{Outcome: to.onPermissionRequest(request)}
	}
	// The response is written in the background, because the program may be blocked until Symphony reads its
	// output. An os.File does not interleave concurrent writes.
	go func() {
		if r.Result != nil && l.beforeAnswer != nil {
			l.beforeAnswer(request, r.Result.Outcome)
		}
		_ = json.NewEncoder(l.stdin).Encode(r)
	}()
}

// lostReason returns why the connection was lost, or nil if it is still open.
func (l *client) lostReason() error {
	select {
	case <-l.conn.Done():
	default:
		return nil
	}
	select {
	case <-l.outputEnded:
		return cmp.Or(l.readErr, errors.New("the agent ended without answering"))
	default:
		return errors.New("the agent sent a response that is too long")
	}
}

// ignoreWriteErrors hides that a program has stopped reading. The program's death is then detected in one
// way only: by the end of its output.
type ignoreWriteErrors struct{ io.Writer }

func (w ignoreWriteErrors) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

// close stops the program and its child processes, and returns how the program ended.
func (l *client) close() (proc.Exit, error) {
	l.stdin.Close()
	l.process.Stop()
	exit, err := l.process.Wait()
	<-l.outputEnded
	return exit, err
}
