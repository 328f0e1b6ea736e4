package team_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/run"
)

// ticket opens one, as a line of the file tickets. With the file slow, it then
// waits for the file go. With the file broken it fails, and with victim it ends
// by killing that process.
const commands = `
roles: {developer: {tools: [team, show, flood, hang, ticket, refund, set]}}
tools:
  show:
    description: Shows what it gets.
    run: 'printf "%s|%s|%s|" "$SYMPHONY_ARG_ORDER_ID" "$SHOP_TOKEN" "$OTHER_TOKEN"; cat; pwd'
    params: {order-id: The order.}
    env: [SHOP_TOKEN]
  flood: {run: 'echo first; head -c 5000000 /dev/zero | tr "\0" "\377"; echo last; echo broke >&2; exit 3'}
  hang: {run: 'echo $$ > pid; exec sleep 999'}
  ticket:
    run: |
      test -e broken && { echo the desk is closed >&2; exit 1; }
      cat >> tickets
      test -e slow && until test -e go; do sleep 0.01; done
      echo "ticket $(grep -c . tickets)"
      if test -e victim; then kill -9 "$(cat victim)"; fi
    params: {order: The order.}
    idempotent: true
  refund: {run: 'cat >> refunds; echo refunded', params: {order: The order.}, approval: true, idempotent: true}
  set: {run: 'cat >> values', params: {key: A name., value: Its value.}, idempotent: true}
`

func TestCommandTool(t *testing.T) {
	bothWays(t, commands, func(w *world, register registerFunc) {
		api := register("api")
		const hostile = `$(touch spliced); "<&>' é`
		args, _ := json.Marshal(map[string]string{"order-id": hostile})
		api.ok("show", string(args), hostile+`|granted||{"order-id":"$(touch spliced); \"<&>' é"}`, w.dir)
		if _, err := os.Stat(w.path("spliced")); err == nil {
			w.Error("an argument was run")
		}
		api.ok("show", `{"order-id": 42}`, "42|")
		api.refused("show", `{"order_id": "1"}`, `"order-id" is missing`, `did you mean "order-id"`, "Shows what it gets.")
		api.refused("show", `{"order-id": "1", "PATH": "."}`, `unknown key "PATH"`)
		api.refused("show", `{"order-id": "a\u0000b"}`, "NUL")
		if text := api.refused("flood", "{}", "exit status 3", "first\n", "bytes cut", "last\nbroke"); len(text) > 65<<10 {
			w.Errorf("the result has %d bytes", len(text))
		}
	})
}

func TestCommandEndsWithItsTurn(t *testing.T) {
	w := newWorld(t, commands)
	api := w.register("api")
	done := api.begin("hang", "{}")
	w.awaitFile("pid")
	api.revoke()
	if exec.Command("sh", "-c", "kill -0 "+w.read("pid")).Run() == nil {
		t.Error("the command outlived its turn")
	}
	if err := <-done; err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("the call ended with %v", err)
	}
}

func (w *world) wantTickets(want string) {
	w.Helper()
	if got := strings.Join(strings.Fields(w.read("tickets")), " "); got != want {
		w.Errorf("the tickets are %s, want %s", got, want)
	}
}

func TestOneEffectForEachKey(t *testing.T) {
	bothWays(t, commands, func(w *world, register registerFunc) {
		api := register("api")
		w.write("broken", "")
		api.refused("ticket", `{"order": "1"}`, "the desk is closed")
		w.must(os.Remove(w.path("broken")))

		api.ok("ticket", `{"order": "1"}`, "ticket 1")
		api.ok("ticket", ` { "order":1, "key": "" }`, "ticket 1")
		api.ok("ticket", `{"order": "2", "key": "late"}`, "ticket 2")
		api.end(run.Crashed)
		register("api").ok("ticket", `{"order": "1"}`, "ticket 1")
		web := register("web")
		web.ok("ticket", `{"order": "two", "key": "late"}`, "ticket 2")
		w.wantTickets(`{"order":"1"} {"order":"2"}`)

		for _, args := range []string{`{"key": "a", "value": "1"}`, `{"value": "1", "key": "a"}`, `{"key": "a", "value": "2"}`} {
			web.ok("set", args)
		}
		if got := w.read("values"); got != `{"key":"a","value":"1"}`+"\n"+`{"key":"a","value":"2"}`+"\n" {
			w.Errorf("a tool with a key of its own got %s", got)
		}
	})
}

func TestCallInFlightIsNotCancelled(t *testing.T) {
	w := newWorld(t, commands)
	api, web := w.register("api"), w.register("web")
	w.write("slow", "")
	first := api.begin("ticket", `{"order": "1"}`)
	w.awaitFile("tickets")
	second := web.begin("ticket", `{"order": "1"}`)

	ended := make(chan int)
	go func() {
		api.revoke()
		ended <- len(logged[run.EffectEnded](w))
	}()
	w.await("the revocation", func() bool {
		_, err := api.call("inbox", "{}")
		return err != nil
	})
	w.write("go", "")
	if <-ended != 1 {
		t.Error("revoke did not wait for the effect")
	}
	w.must(<-first)
	w.must(<-second)
	w.wantTickets(`{"order":"1"}`)
}

func TestCloseWaitsForAnEffect(t *testing.T) {
	w := newWorld(t, commands)
	api := w.register("api")
	w.write("slow", "")
	done := api.begin("ticket", `{"order": "1"}`)
	w.awaitFile("tickets")
	closed := make(chan error)
	go func() { closed <- w.server.Close() }()
	w.await("the server to refuse", func() bool {
		_, err := api.call("inbox", "{}")
		return err != nil
	})
	w.write("go", "")
	w.must(<-closed)
	<-done
	if ended := logged[run.EffectEnded](w); len(ended) != 1 || ended[0].Result != "ticket 1\n" {
		t.Errorf("the log has %+v", ended)
	}
}

func TestApproval(t *testing.T) {
	bothWays(t, commands, func(w *world, register registerFunc) {
		const args = `{"order": "1"}`
		answer := func(verb run.Verb) { w.post(run.Answer{Verb: verb, Task: "api"}) }
		register("api").parked("refund", args)
		if q := w.task("api").Question; q == nil || q.Evidence != `refund {"order":"1"}` {
			w.Fatalf("the question is %+v", q)
		}
		answer(run.Reject)
		register("api").parked("refund", args)
		answer(run.Approve)
		register("api").parked("refund", `{"order": "another"}`)
		answer(run.Reject)
		if w.read("refunds") != "" {
			w.Fatal("a call ran without approval")
		}
		api := register("api")
		api.ok("refund", args, "refunded")
		api.ok("refund", args, "refunded")
		if got := w.read("refunds"); got != `{"order":"1"}`+"\n" {
			w.Errorf("the refunds are %s", got)
		}
	})
}

func TestCallThatTimesOutIsRepeatedOnlyWithPermission(t *testing.T) {
	w := newWorld(t, commands+"timeout: 500ms")
	w.write("slow", "")
	api := w.register("api")
	api.refused("ticket", `{"order": "1"}`, "timed out")
	api.refused("ticket", `{"order": "1"}`, "may have had its effect")
	api.end(run.Crashed)
	w.register("api").parked("ticket", `{"order": "1"}`)
	if starts := logged[run.EffectStarted](w); len(starts) != 1 || w.task("api").Question == nil {
		t.Errorf("the calls are %+v, and the question %v", starts, w.task("api").Question)
	}
}

// TestKilled runs itself as a Symphony that the tool kills with SIGKILL.
func TestKilled(t *testing.T) {
	const args = `{"order": "1"}`
	if dir := os.Getenv("KILLED_IN"); dir != "" {
		w := openWorld(t, dir, commands, twoTasks)
		w.write("victim", strconv.Itoa(os.Getpid()))
		w.register("api").ok("ticket", args)
		t.Fatal("it survived")
	}
	resume := func(t *testing.T, dir string, kill func(*os.Process)) *turn {
		victim := exec.Command(os.Args[0], "-test.run=^TestKilled$")
		victim.Env = append(os.Environ(), "KILLED_IN="+dir, "TMPDIR="+dir)
		if err := victim.Start(); err != nil {
			t.Fatal(err)
		}
		kill(victim.Process)
		if err := victim.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Fatalf("it ended with %v", err)
		}
		w := openWorld(t, dir, commands, "")
		w.register("api").end(run.Crashed)
		return w.register("api")
	}

	t.Run("as the command ends", func(t *testing.T) {
		api := resume(t, t.TempDir(), func(*os.Process) {})
		if strings.Contains(api.read("log"), "effect.ended") {
			t.Fatal("the kill came too late")
		}
		api.ok("ticket", args, "ticket 1")
		api.wantTickets(`{"order":"1"}`)
	})
	t.Run("while the command runs", func(t *testing.T) {
		before := &world{T: t, dir: t.TempDir()}
		before.write("slow", "")
		api := resume(t, before.dir, func(p *os.Process) {
			before.awaitFile("tickets")
			before.must(p.Kill())
		})
		api.parked("ticket", args)
		api.wantTickets(`{"order":"1"}`)

		api.must(errors.Join(os.Remove(api.path("slow")), os.Remove(api.path("victim"))))
		api.post(run.Answer{Verb: run.Approve, Task: "api"})
		api.register("api").ok("ticket", args, "ticket 2")
	})
}
