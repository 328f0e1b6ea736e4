package team_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

type registerFunc = func(plan.ID, ...func(*team.Caller)) *turn

func gates(report string, passed bool, err error) func(*team.Caller) {
	return func(c *team.Caller) {
		c.RunGates = func(context.Context) (string, bool, error) { return report, passed, err }
	}
}

func TestToolsThatAnswerAtOnce(t *testing.T) {
	bothWays(t, "guarded: [shared/**]", func(w *world, register registerFunc) {
		api, web := register("api", gates("test passed", true, nil)), register("web", gates("test failed", false, nil))
		api.ok("list_tasks", "{}", `{"id":"api","you":true,"role":"developer","state":"working","goal":"Build the API","holds":"api/**"}`, `"id":"docs"`)
		api.ok("approach", `{"text": "Add a route.", "paths": ["api/a.ts"]}`, "Nothing stands")
		api.ok("approach", `{"text": "Add two.", "paths": ["web/a.ts", "shared/b.ts"]}`, "web/a.ts is held by web", "shared/b.ts is guarded")
		api.ok("claim", `{"paths": "shared/b.ts", "why": "It needs a type."}`, "Granted: shared/b.ts")
		api.ok("note_decision", `{"text": "Times are UTC."}`)
		api.ok("publish", `{"topic": "api.defined", "text": "GET /cart"}`)
		api.ok("run_gates", "{}", "test passed")
		api.ok("report", `{"summary": "feat: add a cart", "why": "Asked.", "dependencies": ["zod"], "risks": "Slow"}`)
		web.ok("wait_for", `{"topic": "api.defined"}`, "Task api published", "GET /cart")
		web.ok("read_task", `{"id": "api"}`, "Build the API\nin full", "Add two.", "It needs a type.", "feat: add a cart")
		web.refused("run_gates", "{}", "test failed")

		want := run.Report{Summary: "feat: add a cart", Why: "Asked.", Dependencies: []string{"zod"}, Risks: []string{"Slow"}}
		if got := w.task("api").Report(); !reflect.DeepEqual(got, want) {
			w.Errorf("the report is %+v", got)
		}
		if notes := logged[run.DecisionRecorded](w); len(notes) != 1 || notes[0].Text != "Times are UTC." {
			w.Errorf("the decisions are %+v", notes)
		}
		calls := logged[run.ToolCalled](w)
		if last := (run.ToolCalled{Job: web.job, Tool: "run_gates", Arguments: "{}", Result: "test failed", Refused: true}); len(calls) != 11 || calls[10] != last {
			w.Errorf("the log has %+v", calls)
		}
	})
}

func TestBadCallsGetAdvice(t *testing.T) {
	bothWays(t, "", func(w *world, register registerFunc) {
		api := register("api")
		cases := [][]string{
			{"sned", `{}`, `no tool "sned" (did you mean "send"?)`, `"paths" (array) Paths or patterns`},
			{"run_gates", `{}`, `no tool "run_gates"`},
			{"send", `{"to": "web"}`, `"text" is missing`, `"to" (string) The id of a task`},
			{"send", `{"to": "web", "txt": "hi"}`, `unknown key "txt" (did you mean "text"?)`},
			{"send", `{"to": "wbe", "text": "hi"}`, `did you mean "web"`, "api, web, docs"},
			{"send", `["web"]`, "not a list"},
			{"report", `{"summary": " "}`, "the text is empty"},
			{"claim", `{"paths": ["../x"], "why": "It is there."}`, "../x"},
			{"read_task", `{"id": "nobody"}`, "api, web, docs"},
			{"inbox", `{"number": 3}`, "there is no message 3"},
			{"add_task", `{"id": "x", "goal": "Do it", "role": "apy"}`, `did you mean "api"`},
			{"add_task", `{"id": "x", "goal": "Do it", "dependsOn": ["docs"]}`, "api → x → docs → api"},
			{"note_decision", `{"text": "` + strings.Repeat("x", 1<<20) + `"}`, "larger than the limit of 256 KB"},
		}
		for _, c := range cases {
			api.refused(c[0], c[1], c[2:]...)
		}
		calls := logged[run.ToolCalled](w)
		if len(calls) != len(cases) || slices.ContainsFunc(calls, func(c run.ToolCalled) bool { return !c.Refused || len(c.Arguments+c.Result) > 9<<10 }) {
			w.Errorf("the log has %.200v", calls)
		}
	})
}

func TestCall(t *testing.T) {
	w := newWorld(t, "")
	api := w.register("api", gates("", false, errors.New("the disk is full")))
	api.ok("", "", "add_task: ", `"role" (string, optional)`)
	api.ok("list_tasks", "", `"id":"web"`)
	api.refused("send", `{"to": "web", "text": "cut o`, "cut off", "Call it again")
	if _, err := api.call("run_gates", ""); err == nil || errors.As(err, new(run.Refusal)) || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("a fault of ours came back as %#v", err)
	}
	if _, err := team.Call(t.Context(), nil, "inbox", nil); err == nil || !strings.Contains(err.Error(), "SYMPHONY_SOCKET") {
		t.Errorf("outside a run: %v", err)
	}
	api.revoke()
	api.refused("list_tasks", "{}", "this turn is over")
}

func TestCallerHasOnlyItsTools(t *testing.T) {
	names := func(a *turn) (names []string) {
		for tool, err := range a.overMCP().Tools(t.Context(), nil) {
			a.must(err)
			schema, _ := json.Marshal(tool.InputSchema)
			if names = append(names, tool.Name); tool.Description == "" || strings.Contains(string(schema), `"null"`) {
				t.Errorf("%s is %q, with the schema %s", tool.Name, tool.Description, schema)
			}
		}
		return names
	}
	const settings = "tools: {deploy: {run: echo done > deployed}}"
	w := newWorld(t, settings)
	all := slices.Sorted(slices.Values(w.roles["developer"].ToolsFor([]string{"team"})))
	equipped := func(c *team.Caller) {
		c.Query = func(context.Context, string) (string, []change.Symbol, error) { return "", nil, nil }
		c.Checkpoint = func(context.Context) (run.Input, error) { return nil, errors.ErrUnsupported }
	}
	if got := names(w.register("api", gates("", true, nil), equipped)); !slices.Equal(got, all) {
		t.Errorf("a developer is offered %q, want %q", got, all)
	}
	web := w.register("web", func(c *team.Caller) { c.Tools = []string{"read", "inbox"} })
	if got := names(web); !slices.Equal(got, []string{"inbox"}) {
		t.Errorf("a narrowed task is offered %q", got)
	}
	web.refused("send", `{"to": "api", "text": "hi"}`, `no tool "send"`)
	web.refused("deploy", "{}", `no tool "deploy"`)
	if w.read("deployed") != "" || len(w.task("api").Mail) > 0 {
		t.Error("a refused call had its effect")
	}

	planner := openWorld(t, t.TempDir(), settings, "").register("")
	if got := names(planner); !slices.Equal(got, []string{"list_tasks", "read_task"}) {
		t.Errorf("the planner is offered %q", got)
	}
	planner.ok("list_tasks", "{}", "no tasks yet")
}

func TestMail(t *testing.T) {
	bothWays(t, "", func(w *world, register registerFunc) {
		api, web := register("api"), register("web")
		api.ok("send", `{"to": "web", "text": "The route is /cart."}`)
		web.ok("list_tasks", "{}", "Mail from task api:\n```\nThe route is /cart.\n```")
		w.post(run.SendMail{To: "web", Text: "Make it blue."})
		if text := web.refused("read_task", "{}", "Mail from a person", "Make it blue."); strings.Contains(text, "/cart") {
			w.Errorf("mail came with two results:\n%s", text)
		}
		api.ok("send", `{"to": "web", "text": "And /pay."}`)
		web.ok("inbox", "{}", "/cart", "blue", "/pay")
		web.ok("inbox", "{}", "No new mail.")
		web.ok("inbox", `{"number": 2}`, "blue")

		web.end(run.Crashed)
		if task := w.task("web"); len(task.Unread()) != 3 {
			w.Errorf("after a crash, %d messages are left for the next attempt", len(task.Unread()))
		}
	})
}

func TestMailIsNotTakenForACallerThatHasGone(t *testing.T) {
	w := newWorld(t, "")
	ctx, giveUp := context.WithCancel(t.Context())
	api := w.register("api", func(c *team.Caller) {
		c.RunGates = func(ctx context.Context) (string, bool, error) {
			giveUp()
			<-ctx.Done()
			return "stopped", false, nil
		}
	})
	w.post(run.SendMail{To: "api", Text: "Make it blue."})
	if _, err := team.Call(ctx, api.env, "run_gates", nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	w.await("the call to be logged", func() bool { return len(logged[run.ToolCalled](w)) == 1 })
	api.revoke()
	if len(logged[run.MailDelivered](w)) > 0 {
		t.Error("mail was delivered to nobody")
	}
}

func TestCallsThatPark(t *testing.T) {
	const shared = `{"id": "shared", "goal": "Add a type", "writes": ["shared/**"]}`
	for _, c := range []struct {
		tool, args string
		waits      func(*run.Task) bool
	}{
		{"claim", `{"paths": ["web/a.ts"], "why": "It calls me."}`, func(t *run.Task) bool { return slices.Contains(t.BlockedBy, "web") }},
		{"ask", `{"question": "Which tax?"}`, func(t *run.Task) bool { return t.Question != nil && t.Question.Text == "Which tax?" }},
		{"wait_for", `{"topic": "db.ready"}`, func(t *run.Task) bool { return slices.Contains(t.Topics, "db.ready") }},
		{"add_task", shared, func(t *run.Task) bool { return slices.Contains(t.AddedDependencies, "shared") }},
	} {
		t.Run(c.tool, func(t *testing.T) {
			bothWays(t, "", func(w *world, register registerFunc) {
				register("api").parked(c.tool, c.args)
				if task := w.task("api"); !c.waits(task) || task.Phase != run.Pending || logged[run.ToolCalled](w)[0].Refused {
					w.Errorf("the task is %+v", task)
				}
				if c.tool == "add_task" {
					w.post(run.Answer{Verb: run.Skip, Task: "shared"})
					register("api").ok("add_task", shared, "added this task before", "is degraded")
				}
			})
		})
	}
}

func TestMCPEndsWhileACallIsParked(t *testing.T) {
	for _, how := range []string{"input", "context"} {
		w := newWorld(t, "")
		ctx, cancel := context.WithCancel(t.Context())
		in, agent := io.Pipe()
		served, env := make(chan error), w.register("api").env
		go func() { served <- team.ServeMCP(ctx, env, in, io.Discard) }()
		_, err := io.WriteString(agent, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"ask","arguments":{"question":"Why?"}}}
`)
		w.must(err)
		w.await("the question", func() bool { return w.task("api").Question != nil })
		if how == "input" {
			agent.Close()
		} else {
			cancel()
		}
		if err := <-served; errors.Is(err, context.Canceled) != (how == "context") {
			t.Errorf("when its %s ends: %v", how, err)
		}
		cancel()
		agent.Close()
	}
}

func TestSocketIsPrivateAndRemoved(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	if err := os.Mkdir(long, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	w := newWorld(t, "")
	api := w.register("api")
	api.ok("inbox", "{}")
	socket, _ := proc.LookupEnv("SYMPHONY_SOCKET", api.env)
	if info, err := os.Stat(filepath.Dir(socket)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder is %v, %v", info, err)
	}
	w.must(w.server.Close())
	if _, err := os.Stat(filepath.Dir(socket)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
	if _, err := api.call("inbox", "{}"); err == nil || !strings.Contains(err.Error(), "may have ended") {
		t.Errorf("after the end: %v", err)
	}
}
