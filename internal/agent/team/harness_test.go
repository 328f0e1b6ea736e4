package team_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// The test binary also plays a user's MCP server.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve-tickets" {
		serveTickets()
		return
	}
	goleak.VerifyTestMain(m)
}

// memoryLog is the real rules over a log in memory.
type memoryLog struct {
	mu     sync.Mutex
	state  *run.State
	events []run.Event
	// file, if set, gets each event too.
	file io.Writer
}

func (l *memoryLog) Post(ctx context.Context, in run.Input) (run.Decision, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return run.Decision{}, err
	}
	decision, err := run.Decide(l.state, in, time.Now())
	l.events = append(l.events, decision.Events...)
	for _, e := range decision.Events {
		if l.file != nil {
			err = errors.Join(err, json.NewEncoder(l.file).Encode(e))
		}
	}
	return decision, err
}

func (l *memoryLog) View(ctx context.Context, read func(*run.State)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() == nil {
		read(l.state)
	}
	return ctx.Err()
}

// logged returns the events of one kind so far.
func logged[B run.Body](w *world) (bodies []B) {
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	for _, e := range w.log.events {
		if body, ok := e.Body.(B); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

const twoTasks = `
tasks:
  - {id: api, goal: "Build the API\nin full", writes: [api/**]}
  - {id: web, goal: Build the page, writes: [web/**]}
  - {id: docs, goal: Describe it, dependsOn: [api]}
`

// A world is a run whose tasks api and web are at work, and its server.
type world struct {
	*testing.T
	dir    string
	log    *memoryLog
	server *team.Server
	roles  role.Registry
}

func newWorld(t *testing.T, settings string) *world {
	t.Helper()
	return openWorld(t, t.TempDir(), settings, twoTasks)
}

// openWorld starts a run in dir, or resumes the one whose log is there.
func openWorld(t *testing.T, dir, settings, tasks string) *world {
	t.Helper()
	w := &world{T: t, dir: dir, log: &memoryLog{state: run.NewState()}}
	w.write(config.FileName, settings)
	s, err := config.Load(w.path(config.FileName), true)
	w.must(err)
	w.roles, err = role.New(s)
	w.must(err)

	file, err := os.OpenFile(w.path("log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	w.must(err)
	t.Cleanup(func() { file.Close() })
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var e run.Event
		w.must(json.Unmarshal(lines.Bytes(), &e))
		w.log.state.Apply(e)
	}
	w.log.file = file

	opened := run.Opened{Rules: run.Rules{
		Parallel: 5, ParallelGates: 1, Roles: w.roles.Rules(), Guarded: s.Guarded, Unmetered: []string{config.DefaultAgent},
		Budget: run.Budget{Usage: run.Usage{Tokens: 1e9}, Time: document.Duration(time.Hour)},
	}}
	if w.log.state.Seq == 0 {
		w.post(run.Created{ID: "shop", Goal: "Build a shop", Base: "base"})
	}
	if tasks != "" {
		p, err := plan.Parse("plan", []byte(tasks), opened.Rules.Vocabulary())
		w.must(err)
		opened.Plan = &p
	}
	w.post(opened)

	w.server, err = team.Listen(w.log, s, append(proc.Allowed(os.Environ()), "SHOP_TOKEN=granted", "OTHER_TOKEN=withheld"))
	w.must(err)
	w.server.Root = dir
	t.Cleanup(func() { w.must(w.server.Close()) })
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, text string) {
	w.Helper()
	w.must(os.WriteFile(w.path(name), []byte(text), 0o600))
}

// read returns a file, or nothing if it is missing.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

func (w *world) post(in run.Input) {
	w.Helper()
	_, err := w.log.Post(context.Background(), in)
	w.must(err)
}

func (w *world) task(id plan.ID) (t *run.Task) {
	w.must(w.log.View(context.Background(), func(s *run.State) { t = s.Task(id).Copy() }))
	return t
}

// await polls, since what it waits for is a file or a goroutine of the server's.
func (w *world) await(what string, happened func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) awaitFile(name string) {
	w.Helper()
	w.await(name, func() bool { return w.read(name) != "" })
}

// A turn is an agent at work, with one way to reach its tools.
type turn struct {
	*world
	job    run.JobID
	env    []string
	revoke func()
	call   func(name, args string) (string, error)
}

// register registers the agent of a task, or the planner, with its role's tools.
func (w *world) register(id plan.ID, changes ...func(*team.Caller)) *turn {
	w.Helper()
	c := team.Caller{Task: id, Place: proc.Place{Dir: w.dir, Env: proc.Allowed(os.Environ())}, OutcomeDir: w.path("effects")}
	c.PrivilegedPlace = func() (proc.Place, func(), error) { return c.Place, func() {}, nil }
	w.must(w.log.View(context.Background(), func(s *run.State) {
		for _, j := range s.Jobs {
			if j.Task == id && j.Reservation.Role != "" {
				c.Job, c.Tools = j.ID, w.roles[j.Reservation.Role].Tools
			}
		}
	}))
	if c.Job == 0 {
		w.Fatalf("no agent works on %q", id)
	}
	for _, change := range changes {
		change(&c)
	}
	a := &turn{world: w, job: c.Job}
	c.TokenFile = filepath.Join(w.TempDir(), "key")
	place, revoke, err := w.server.Register(c)
	if err != nil {
		w.Fatal(err)
	}
	a.env, a.revoke = place.Env, revoke
	a.call = func(name, args string) (string, error) { return team.Call(w.Context(), a.env, name, []byte(args)) }
	return a
}

// overMCP makes the turn's calls go through a real MCP client.
func (a *turn) overMCP() *mcp.ClientSession {
	a.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- errors.Join(team.ServeMCP(ctx, a.env, serverIn, serverOut), serverOut.Close()) }()
	client, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(a.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	a.must(err)
	a.Cleanup(func() {
		defer stop()
		client.Close()
		a.must(<-served)
	})
	a.call = func(name, args string) (string, error) {
		result, err := client.CallTool(a.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
		if err != nil {
			return "", err
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return "", run.Refusal(text)
		}
		return text, nil
	}
	return client
}

// bothWays runs a test through Call, and again through MCP.
func bothWays(t *testing.T, settings string, test func(w *world, register func(plan.ID, ...func(*team.Caller)) *turn)) {
	t.Run("call", func(t *testing.T) {
		w := newWorld(t, settings)
		test(w, w.register)
	})
	t.Run("mcp", func(t *testing.T) {
		w := newWorld(t, settings)
		test(w, func(id plan.ID, changes ...func(*team.Caller)) *turn {
			a := w.register(id, changes...)
			a.overMCP()
			return a
		})
	})
}

func (a *turn) expect(text string, want []string) {
	a.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			a.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func (a *turn) ok(name, args string, want ...string) string {
	a.Helper()
	text, err := a.call(name, args)
	if err != nil {
		a.Fatalf("%s %.200s: %v", name, args, err)
	}
	a.expect(text, want)
	return text
}

func (a *turn) refused(name, args string, want ...string) string {
	a.Helper()
	text, err := a.call(name, args)
	refusal, ok := errors.AsType[run.Refusal](err)
	if !ok {
		a.Fatalf("%s %.200s was not refused: %.200q, %v", name, args, text, err)
	}
	a.expect(string(refusal), want)
	return string(refusal)
}

// begin makes a call without waiting for it.
func (a *turn) begin(name, args string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := a.call(name, args)
		done <- err
	}()
	return done
}

// parked makes a call that must not return while the turn lasts, and ends the turn.
func (a *turn) parked(name, args string) {
	a.Helper()
	calls := len(logged[run.ToolCalled](a.world))
	done := a.begin(name, args)
	a.await("the call to be logged", func() bool { return len(logged[run.ToolCalled](a.world)) > calls })
	// This makes a whole round trip, in which the first would have come back.
	a.refused(role.ListTasks, "{}", "this turn is over")
	select {
	case err := <-done:
		a.Fatalf("%s returned while its turn lasted: %v", name, err)
	default:
	}
	a.end(run.Stopped)
	if err := <-done; err == nil || !strings.Contains(err.Error(), "the task now waits") {
		a.Errorf("%s ended with %v", name, err)
	}
}

// end does what the engine does when an agent has stopped.
func (a *turn) end(ending run.Ending) {
	a.Helper()
	a.revoke()
	a.post(run.AttemptEnded{Job: a.job, Turn: run.Turn{Ending: ending}})
}
