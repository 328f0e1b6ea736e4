package acp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "fake":
		beFake(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "symphony":
		beSymphony(os.Args[2])
	default:
		goleak.VerifyTestMain(m)
	}
}

// beFake is an ACP program for what the real ones cannot be made to do. Its
// script has a line for each of these, which it carries out in order:
//
//	< METHOD  wait for a call of that method, and log its params to the file heard
//	= JSON    answer that call
//	! JSON    answer it with an error
//	~ JSON    send a session update
//	? JSON    ask for permission, with these fields, and log the answer
//	$ SCRIPT  run a shell script, whose output goes to the client
func beFake(script string) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<24)
	receive := func(method string) json.RawMessage {
		for lines.Scan() {
			var m struct {
				Method                    string
				ID, Params, Result, Error json.RawMessage
			}
			if json.Unmarshal(lines.Bytes(), &m) == nil && m.Method == method {
				log, _ := os.OpenFile("heard", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
				fmt.Fprintf(log, "%s %s%s%s\n", method, m.Params, m.Result, m.Error)
				log.Close()
				return m.ID
			}
		}
		os.Exit(0)
		return nil
	}
	var call json.RawMessage
	for line := range strings.Lines(script) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch verb {
		case "<":
			if id := receive(rest); id != nil && rest != "" {
				call = id
			}
		case "=":
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", call, rest)
		case "!":
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":%s}`+"\n", call, rest)
		case "~":
			fmt.Println(update(rest))
		case "?":
			fmt.Printf(`{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"s",%s}}`+"\n", rest)
			receive("")
		case "$":
			shell := exec.Command("sh", "-c", rest)
			shell.Stdout, shell.Stderr = os.Stdout, os.Stderr
			_ = shell.Run()
		}
	}
}

func update(fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":` + fields + `}}`
}

func fake(script string) config.Agent {
	self, _ := os.Executable()
	return config.Agent{ACP: []string{self, "fake", script}}
}

// beSymphony takes a turn of a fake program in the current folder, to be killed meanwhile.
func beSymphony(script string) {
	dir, _ := os.Getwd()
	a, _ := acp.New(fake(script), nil, dir)
	place := proc.Place{Dir: dir, Env: os.Environ()}.With(fmt.Sprint("SYMPHONY_PID=", os.Getpid()))
	_, _ = a.Run(context.Background(), agent.Request{Place: place, Journal: agent.Journal(dir)})
}

func newAgent(t *testing.T, cfg config.Agent, environ []string) agent.Agent {
	t.Helper()
	a, err := acp.New(cfg, environ, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func expectAll(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
