package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
)

// client holds every exchange to the description that the server gives of itself.
type client struct {
	*served
	user *user
	// operations finds a request's pattern, by which the others are kept.
	operations         *http.ServeMux
	described, untried map[string]*openapi3.Operation
}

func newClient(u *user, args ...string) *client {
	c := &client{
		served: startServing(u.T, u.repo, u.env, args...), user: u, operations: http.NewServeMux(),
		untried: map[string]*openapi3.Operation{}, described: map[string]*openapi3.Operation{},
	}
	description, err := openapi3.NewLoader().LoadFromData([]byte(c.await("/api/openapi.json", "openapi")))
	c.must(err)
	c.must(description.Validate(c.Context()))
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			c.operations.Handle(method+" "+path, http.NotFoundHandler())
			c.described[method+" "+path], c.untried[method+" "+path] = operation, operation
		}
	}
	return c
}

// gets makes a request that must get that status, and an answer that fits the patterns.
func (c *client) gets(want int, line, body string, patterns ...string) gjson.Result {
	c.Helper()
	r := c.request(line, body)
	status, media, answer := c.do(r)
	if status != want {
		c.Fatalf("%s: %d %s, want %d", line, status, answer, want)
	}
	c.user.expect(line, answer, patterns...)
	_, pattern := c.operations.Handler(r)
	operation, described := c.described[pattern]
	if !described {
		c.Fatalf("%s is not described", line)
	}
	response := operation.Responses.Default()
	if status < 400 {
		delete(c.untried, pattern)
		if response = operation.Responses.Status(status); response == nil {
			c.Fatalf("%s: the status %d is not described", line, status)
		}
		if body != "" {
			c.conforms(line, operation.RequestBody.Value.Content, "application/json", strings.TrimPrefix(body, "\ufeff"))
		}
	}
	if status != http.StatusNoContent {
		c.conforms(line, response.Value.Content, media, answer)
	}
	return gjson.Parse(answer)
}

func (c *client) conforms(line string, content openapi3.Content, media, text string) {
	c.Helper()
	if content[media] == nil {
		c.Fatalf("%s: the type %q is not described", line, media)
	}
	if schema := content[media].Schema; schema != nil {
		var value any
		c.must(json.Unmarshal([]byte(text), &value))
		if err := schema.Value.VisitJSON(value); err != nil {
			c.Errorf("%s is not as described: %v", line, err)
		}
	}
}

// A secret in two halves, so that no scanner finds one here.
const leakedToken = "ghp_" + "x7Kq2LmZ9vRt4WnB8cYd3FhJ6sPa1UeG5iNo"

const apiAgent = `cat > /dev/null
case $SYMPHONY_ROLE/$SYMPHONY_TASK.$SYMPHONY_ATTEMPT in
planner/*) echo 'tasks: [{id: draft, goal: Draft it}]' ;;
reviewer/*) echo '{"findings": [{"severity": "minor", "message": "Say why"}]}' ;;
*/spec.*) echo v1 > spec.txt; echo '{"usage": {"inputTokens": 700, "outputTokens": 300, "usd": 0.5}}' > "$SYMPHONY_REPORT" ;;
*/code.1) symphony tool ask '{"question": "Tabs or spaces?"}' ;;
*/code.*) seq 100000; echo code > code.txt ;;
*/leak.*) echo "token = $LEAK" > leak.txt ;;
esac`

const apiPlan = `tasks:
  - {id: spec, goal: Write the spec, writes: [spec.txt]}
  - {id: code, goal: Write the code, dependsOn: [spec], reads: [spec.txt], writes: [code.txt]}
  - {id: leak, goal: Configure it, writes: [leak.txt], retries: 0}`

func TestAPI(t *testing.T) {
	u := newUser(t)
	if u == nil {
		return
	}
	u.env = append(u.env, "LEAK="+leakedToken, "WORK="+t.TempDir())
	u.commit(map[string]string{"agent.sh": apiAgent, "symphony.yaml": `
agents: {default: {command: sh agent.sh, env: [LEAK]}}
gates: [{name: hello, run: echo the gate speaks}]
review: {task: [reviewer], final: []}`})
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	c.gets(200, "GET /api/openapi.json", "")
	c.gets(200, "GET /api/runs", "", `^\[\]$`)

	c.startsAndEditsAPlan()
	c.await("/api/runs/r", `^[^\[]*"state":"escalated"`)
	c.refusesBadInput()
	c.answers()
	c.await("/api/runs/r", `^[^\[]*"state":"done"`)
	c.showsAllOfARun()
	c.streamsFromAnyEvent()
	c.steersARun()
	c.probesAProvider()

	for pattern := range c.untried {
		t.Errorf("%s is described, and was not tried", pattern)
	}
	for pattern := range c.described {
		r := c.request(regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "r"), "")
		r.Header.Del("Authorization")
		if status, _, _ := c.do(r); status != 401 {
			t.Errorf("%s needs no token", pattern)
		}
		for what, estrange := range map[string]func(*http.Request){
			"Origin": func(r *http.Request) { r.Header.Set("Origin", "https://elsewhere.example") },
			"Host":   func(r *http.Request) { r.Host = "elsewhere.example" },
		} {
			r := c.request(regexp.MustCompile(`\{\w+\}`).ReplaceAllString(pattern, "r"), "")
			estrange(r)
			if status, _, _ := c.do(r); status != 403 {
				t.Errorf("%s answers %d to a foreign %s", pattern, status, what)
			}
		}
	}
}

func (c *client) startsAndEditsAPlan() {
	c.gets(201, "POST /api/runs", "\ufeff"+`{"id": "r", "goal": "Build it", "confirm": true}`, `"branch":"symphony/r"`)
	c.await("/api/needs", `"kind":"plan"`)
	drafted := c.gets(200, "GET /api/needs", "", `id: draft`).Get("0.id").String()
	c.gets(200, "GET /api/runs/r/plan", "", `id: draft`)

	c.gets(422, "PUT /api/runs/r/plan", `{"text": "tasks:\n- {id: a, goal: A, dependsOn: [b]}"}`, `plan:2.*b`)
	edited := c.gets(200, "PUT /api/runs/r/plan", asJSON(arguments{"text": apiPlan}), `"graph":\{"code":\["spec"\],"leak":\[\],"spec":\[\]\}`)
	c.gets(409, "POST /api/runs/r/answer", asJSON(arguments{"verb": "approve", "need": drafted}), `has changed`)
	c.gets(409, "PUT /api/runs/r/plan", asJSON(arguments{"text": apiPlan, "need": drafted}), `has changed`)
	approval := arguments{"verb": "approve", "need": edited.Get("needs.0.id").String(), "plan": "tasks: [{id: a}]"}
	c.gets(422, "POST /api/runs/r/answer", asJSON(approval), `plan:1`)
	approval["plan"] = "goal: Build it well\nassessment: Small\n" + apiPlan

	c.gets(200, "POST /api/runs/r/cancel", "")
	c.await("/api/runs/r", `^[^\[]*"state":"cancelled"`)
	c.gets(200, "GET /api/needs", "", `^\[\]$`)
	c.gets(409, "POST /api/runs/r/answer", asJSON(approval), `is cancelled: resume it`)
	c.gets(200, "POST /api/runs/r/resume", "", `"kind":"plan"`)
	c.await("/api/runs/r", `^[^\[]*"state":"escalated"`)

	c.gets(200, "POST /api/runs/r/answer", asJSON(approval), `!"kind":"plan"`, `"goal":"Build it well"`)
	c.gets(200, "GET /api/runs/r/plan", "", `goal: Build it well.*assessment: Small`)
}

func (c *client) refusesBadInput() {
	before := c.gets(200, "GET /api/runs/r", "").Get("seq").Int()
	for _, bad := range []struct {
		status           int
		line, body, says string
	}{
		{400, "POST /api/runs", ``, `must be JSON`},
		{400, "POST /api/runs", `goal: yaml`, `must be JSON`},
		{400, "POST /api/runs", `{"goal": "a"} {}`, `must be JSON`},
		{400, "POST /api/runs", `["a"]`, `body`},
		{400, "POST /api/runs", `{"gaol": "a"}`, `gaol.*goal`},
		{400, "POST /api/runs", `{"goal": "a", "parallel": "many"}`, `parallel`},
		{400, "POST /api/runs", strings.Repeat("[", 1<<20), `must be JSON`},
		{413, "POST /api/runs", `{"goal": "` + strings.Repeat("a", 4<<20) + `"}`, `limit of 4 MiB`},
		{422, "POST /api/runs", `{"goal": "` + strings.Repeat("a", 1<<20+1) + `"}`, `limit of 1 MiB`},
		{400, "POST /api/runs", `{"goal": "a", "plan": null, "confirm": null}`, `confirm.* has no value`},
		{422, "POST /api/runs", `{"base": "nowhere", "goal": "` + strings.Repeat(`\u767b`, 1<<20/3) + `"}`, `nowhere`}, // Its size is no fault.
		{422, "POST /api/runs", `{"goal": " "}`, `give a goal or a plan`},
		{422, "POST /api/runs", `{"goal": "a", "parallel": -1}`, `parallel`},
		{422, "POST /api/runs", `{"goal": "a", "id": "../a"}`, `an id`},
		{422, "POST /api/runs", `{"goal": "a", "base": "nowhere"}`, `nowhere`},
		{422, "POST /api/runs", `{"plan": "tasks: [{id: a}]"}`, `goal`},
		{400, "POST /api/runs/r/answer", `{}`, `verb`},
		{422, "POST /api/runs/r/answer", `{"verb": "bless"}`, `use one of approve`},
		{404, "POST /api/runs/r/answer", `{"verb": "skip", "task": "kode"}`, `no task.*code`},
		{409, "POST /api/runs/r/answer", `{"verb": "approve", "task": "leak"}`, `use retry`},
		{409, "POST /api/runs/r/mail", `{"to": "spec", "text": "Hello"}`, `reads no more mail`},
		{400, "POST /api/runs/r/amend", `{"confirm": true}`, `text`},
		{409, "POST /api/runs/r/amend", `{"text": "` + strings.Repeat("a", 32<<10+1) + `"}`, `at most 32768`},
		{413, "POST /api/runs/r/amend", `{"text": "` + strings.Repeat("a", 4<<20) + `"}`, `limit of 4 MiB`},
		{404, "POST /api/runs/other/amend", `{"text": "More"}`, `no run`},
		{404, "GET /api/runs/r/amendments/0", ``, `no amendment 0`},
		{404, "POST /api/runs/r/tasks/kode/take", ``, `no task`},
		{409, "POST /api/runs/r/tasks/spec/take", ``, `done already`},
		{404, "POST /api/runs/other/merge", ``, `no run`},
		{404, "POST /api/runs/other/cancel", ``, `no run`},
		{404, "POST /api/runs/other/resume", ``, `no run`},
		{404, "GET /api/runs/..%2F..", ``, `no run`},
		{404, "GET /api/runs/other/events", ``, `no run`},
		{400, "GET /api/runs/r/events?after=-1", ``, `whole number`},
		{400, "GET /api/runs/r/events?after=99999", ``, `no event 99999`},
		{404, "GET /api/runs/r/tasks/kode/diff", ``, `no task`},
		{400, "GET /api/runs/r/jobs/..%2F1/brief", ``, `whole number`},
		{404, "GET /api/runs/r/jobs/1/transcript", ``, `no such file`},
	} {
		c.gets(bad.status, bad.line, bad.body, bad.says)
	}
	c.gets(200, "GET /api/runs", "", `"needCount":2\}\]`, `!\},\{"id"`)
	c.gets(200, "GET /api/runs/r", "", fmt.Sprintf(`"seq":%d,`, before))
}

func (c *client) answers() {
	c.gets(200, "GET /api/needs", "", `"task":"code","kind":"question","text":"Tabs or spaces\?","goal":.*"task":"leak","kind":"retries".*"failures":\["[^"].*"verbs":\["retry","reject","skip"\]`)
	c.gets(200, "GET /metrics", "", `^symphony_needs 2$`, `^symphony_runs\{state="escalated"\} 1$`)
	c.gets(200, "GET /api/runs/r/tasks/leak", "", `"flaws":\["[^"]`, `"cause":"check"`, "!"+leakedToken)
	c.gets(200, "GET /api/runs/r/tasks/leak/diff", "", `\+token = `, "!"+leakedToken)
	c.gets(200, "POST /api/runs/r/comment", lineComment(c.gets(200, "GET /api/runs/r/tasks/leak/change", "", `"file":"leak.txt","line":1,"message":"a secret`), "leak", "leak.txt", "new", 1))
	c.gets(200, "GET /api/runs/r/mail", "", `"about":"leak.txt, line 1:\\ntoken = \[secret\]"`)
	c.gets(200, "POST /api/runs/r/answer", `{"verb": "skip", "task": "leak", "note": "Later"}`, `skipped it: Later`)
	asked := c.gets(200, "POST /api/runs/r/mail", `{"to": "code", "text": "Hurry"}`, `"kind":"question".*"verbs":\["approve","reject","reply","skip"\]`).Get("needs.0.id").String()
	c.gets(409, "POST /api/runs/r/probe", "", `no agent of run r is paused`)
	reply := asJSON(arguments{"verb": "reply", "need": asked, "note": "Tabs"})
	c.gets(200, "POST /api/runs/r/answer", reply, `"needs":\[\]`)
	c.gets(409, "POST /api/runs/r/answer", reply, `already answered with reply`)
}

func (c *client) showsAllOfARun() {
	c.gets(200, "GET /api/runs", "", `"tokens":\d{4,},.*"taskStates":\{"degraded":1,"done":2\}`)
	c.gets(200, "GET /api/runs/r/activity", "", `"task":"code","text":"landed, at `)
	c.gets(200, "GET /api/runs/r/report", "", `"chain":\[[^\]]*"task":"code","activity":"landing"`, `!"activity":"budget"`, `"activity":"dependency","for":"spec"`)
	c.gets(200, "GET /api/runs/r/leases", "", `"task":"spec","state":"done","held":false,"writes":\["spec.txt"\]`)
	c.gets(200, "GET /api/runs/r/contracts", "", `^\[\{"file":"spec.txt","readers":\["code"\],"versions":\[\{"commit":"\w+","tasks":\["spec"\]`)
	c.gets(200, "GET /api/runs/r/mail", "", `"to":"code","from":"Symphony","text":"You asked: Tabs or spaces\?`, `"to":"code","from":"a person","text":"Tabs"`)
	c.gets(200, "GET /api/runs/r/jobs", "", `planner, round 1`, `"name":"hello","outcome":"passed"`)
	c.gets(200, "GET /api/runs/r/tasks/code/diff", "", `\+\+\+ b/code.txt.*\+code`)
	c.gets(200, "GET /api/runs/r/tasks/code/change", "", `"landed":true`, `"message":"Say why","role":"reviewer","task":"code"`)
	c.gets(200, fileDiff(c.gets(200, "GET /api/runs/r/change", "", `"tasks":\["code"\].*"tasks":\["spec"\]`), "code.txt"), "", `"kind":"added","new":1`)
	c.gets(200, "GET /metrics", "", `^# TYPE symphony_tokens_total counter$`, `^symphony_tokens_total\{role="developer"\} \d{4,}$`, `^symphony_landings_total 2$`)

	task := c.gets(200, "GET /api/runs/r/tasks/code", "", `"tool":"ask"`, `"role":"reviewer","severity":"minor","message":"Say why"`)
	job := func(title string) string {
		return "GET /api/runs/r/jobs/" + task.Get(`jobs.#(title%"`+title+`*").id`).String()
	}
	c.gets(200, job("gates")+"/transcript", "", `the gate speaks`)
	c.gets(200, job("attempt 2")+"/brief", "", `Write the code`, `Tabs`)

	// A long transcript is shown from its end, and can be read whole in parts.
	c.gets(200, job("attempt 2")+"/transcript", "", `^\{"text":"\d{5}\\n`, `\\n100000\\n"`)
	var whole string
	for part, size := int64(0), int64(1); part < size; {
		passage := c.gets(200, fmt.Sprint(job("attempt 2"), "/transcript?from=", part), "")
		whole, part, size = whole+passage.Get("text").String(), passage.Get("next").Int(), passage.Get("size").Int()
	}
	if whole != c.user.exits(0, "seq", "100000") {
		c.Errorf("the parts of the transcript, %d bytes, are not what the agent printed", len(whole))
	}
}

func (c *client) streamsFromAnyEvent() {
	last := c.gets(200, "GET /api/runs/r", "").Get("seq").Int()
	want := "retry: 1000\n\n"
	for line := range strings.Lines(c.user.exits(0, "symphony", "events", "r", "--json")) {
		if seq := gjson.Get(line, "seq").Int(); seq > 7 {
			want += fmt.Sprintf("id: %d\ndata: %s\n", seq, line)
		}
	}
	r := c.request("GET /api/runs/r/events?after=3", "")
	r.Header.Set("Last-Event-ID", "7")
	if _, _, got := c.do(r); got != want {
		c.Errorf("the stream has:\n%s\nand the log:\n%s", got, want)
	}
	c.gets(200, "GET /api/runs/r/events", "", `^id: 1$`, `run.ended`)
	c.gets(204, fmt.Sprint("GET /api/runs/r/events?after=", last), "")
}

func TestRunWebWaitsForAnAnswer(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	u.commit(map[string]string{
		"symphony.yaml": "agents: {default: {command: touch a.txt}}\nreview: false",
		"plan.yaml":     "tasks: [{id: a, goal: Write, acceptance: [{manual: Look at it}]}]",
	})
	c := newClient(u, "run", "--web", "--plan", "plan.yaml", "--id", "r")
	c.await("/api/runs/r", `^[^\[]*"state":"escalated","live":false`)
	c.gets(409, "POST /api/runs", `{"goal": "Another"}`, `symphony serve`)
	c.gets(409, "POST /api/runs", `{"id": "r", "plan": "tasks: [{id: b, goal: B}]"}`, `symphony serve`)
	c.gets(200, "POST /api/runs/r/answer", `{"verb": "approve"}`)
	c.must(c.Wait())
	u.onBranch("a.txt")
}
