package main

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// noFlags is the pattern for an error that names neither a flag of the command line nor a route.
const noFlags = `!--\w|/api/`

// awaitStop waits until a run has stopped in a state, and returns the run.
func (c *client) awaitStop(id, state string) gjson.Result {
	c.Helper()
	return gjson.Parse(c.await("/api/runs/"+id, `^[^\[]*"state":"`+state+`"[^\[]*"live":false`))
}

// startsOneRun sends a request through all the clients at the same moment. They must all get one run.
func startsOneRun(body string, clients ...*client) (id string) {
	answers := make([]string, len(clients))
	var requests sync.WaitGroup
	for i, c := range clients {
		requests.Go(func() {
			status, _, answer := c.do(c.request("POST /api/runs", body))
			if answers[i] = gjson.Get(answer, "id").String(); status != 201 {
				c.Errorf("a request with a key: %d %s", status, answer)
			}
		})
	}
	requests.Wait()
	for _, id := range answers {
		if id != answers[0] {
			clients[0].Fatalf("one key has started the runs %v", answers)
		}
	}
	return answers[0]
}

func TestAKeyStartsOneRun(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	u.commit(map[string]string{"symphony.yaml": "agents: {default: {command: touch $SYMPHONY_TASK.txt}}\nreview: false"})
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	const planA, planB = `"plan": "tasks: [{id: a, goal: A}]"`, `"plan": "tasks: [{id: a, goal: A}, {id: b, goal: B}]"`
	const first = `{"key": "k", "goal": "Write it", "confirm": true, "parallel": 7, ` + planA + `}`
	id := startsOneRun(first, c, c, c)
	r := "/api/runs/" + id
	c.awaitStop(id, "escalated")
	c.gets(200, "POST "+r+"/cancel", "")
	unchanged := fmt.Sprintf(`"seq":%d,"graph":\{"a":\[\]\}`, c.awaitStop(id, "cancelled").Get("seq").Int())

	c.must(c.Process.Kill()) // The key outlasts the server.
	c = newClient(u, "serve", "--listen", "127.0.0.1:0")
	c.gets(201, "POST /api/runs", first, unchanged)
	for _, other := range []string{
		`{"key": "k", "goal": "Write more", "confirm": true, "parallel": 7, ` + planA + `}`,
		`{"key": "k", "goal": "Write it", "confirm": true, "parallel": 7, ` + planB + `}`,
		`{"key": "k", "goal": "Write it", "parallel": 7, ` + planA + `}`,
		`{"key": "k", "goal": "Write it", "confirm": true, "parallel": 7, "id": "other", ` + planA + `}`,
	} {
		c.gets(409, "POST /api/runs", other, "has started run "+id, noFlags)
	}
	c.gets(409, "POST /api/runs", `{"key": "new", "id": "`+id+`", "goal": "Write it", `+planB+`}`, "exists already", noFlags)
	c.gets(422, "POST /api/runs", `{"key": "new", "id": "other"}`, "give a goal or a plan", noFlags)
	c.gets(422, "POST /api/runs", `{"key": "new", "id": "a/b", "goal": "A"}`, "an id", noFlags)
	c.gets(422, "POST /api/runs", `{"key": "new", "workflow": "bug", `+planA+`}`, "a workflow needs a goal", noFlags)
	c.gets(200, "GET /api/runs", "", `!\},\{"id"`)
	c.gets(200, "GET "+r, "", unchanged)

	// The request's options outlast the wait for approval. Without a key, no changed plan slips past that approval.
	c.gets(200, "POST "+r+"/resume", "")
	c.awaitStop(id, "escalated")
	c.gets(200, "POST "+r+"/answer", `{"verb": "approve"}`)
	c.awaitStop(id, "done")
	c.gets(200, "GET "+r+"/events", "", `(?s)"parallel":7.*"parallel":7.*"parallel":7`)
	c.gets(409, "POST /api/runs", `{"id": "`+id+`", "confirm": true, `+planB+`}`, "would not wait for approval", noFlags)
	c.gets(201, "POST /api/runs", `{"id": "`+id+`", "confirm": true, `+planA+`}`, `"graph":\{"a":\[\]\}`)
	c.awaitStop(id, "done")

	// Pruning the run frees its key.
	u.exits(0, "symphony", "prune", id)
	c.gets(201, "POST /api/runs", `{"key": "k", "id": "other", "confirm": true, `+planA+`}`)
}

// costlyAgent reports 1,000 tokens and a dollar for each attempt.
const costlyAgent = `touch $SYMPHONY_TASK.txt; echo '{"usage": {"inputTokens": 1000, "usd": 1}}' > "$SYMPHONY_REPORT"`

func TestAStoppedRunSaysWhatItNeeds(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	const settings, r = "agents: {default: {command: sh agent.sh}}\nreview: false\nspeculate: false\n", "/api/runs/r"
	set := func(more string) { u.write(filepath.Join(u.repo, "symphony.yaml"), settings+more) }
	u.commit(map[string]string{"agent.sh": costlyAgent, "symphony.yaml": settings, "plan.yaml": `tasks:
  - {id: a, goal: A, acceptance: [{manual: Look at it}]}
  - {id: b, goal: B, acceptance: [{manual: Look at it}], dependsOn: [a]}
  - {id: c, goal: C, dependsOn: [b]}`})
	u.exits(3, "symphony", "run", "--id", "r", "--plan", "plan.yaml")
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	c.gets(200, "GET "+r, "", `"resumable":false`)
	c.gets(409, "POST "+r+"/resume", "", "only waits for you")

	// No server resumes a run that the command line has started and answered.
	u.exits(0, "symphony", "approve", "r", "a")
	c.gets(200, "GET /api/needs", "", `^\[\{"id":"\w+","run":"r","kind":"stopped"[^{]*"verbs":\[\]`)
	u.expect("the list", u.exits(0, "symphony", "status"), "needs resuming")
	u.expect("the status", u.exits(0, "symphony", "status", "r"), "no process works on it")
	c.gets(200, "GET "+r, "", `"resumable":true`)
	c.gets(200, "POST "+r+"/resume", "", `!"kind":"stopped"`)
	c.awaitStop("r", "escalated")

	// An answer counts although the settings are broken, and the run says what is wrong.
	set("parallell: 2")
	c.gets(200, "POST "+r+"/answer", `{"verb": "approve", "task": "b"}`, `"needs":\[\{[^{]*"kind":"resume"[^{]*parallell`, `"resumable":true`)
	c.gets(422, "POST "+r+"/resume", "", "parallell")

	// Each budget must leave room for the next attempt.
	set("budget: {tokens: 2000}")
	c.gets(200, "POST "+r+"/resume", "") // The approved work can land.
	unchanged := fmt.Sprintf(`"seq":%d,"graph"`, c.awaitStop("r", "paused").Get("seq").Int())
	for limit, setting := range map[string]string{
		"budget: {tokens: 2000}": "budget.tokens", "budget: {tokens: 2999}": "budget.tokens",
		"budget: {time: 1ms}": "budget.time", "dailyBudget: {tokens: 2000}": "dailyBudget",
		"budget: {usd: 2}": "budget.usd", "budget: {usd: 2.99}": "budget.usd", "dailyBudget: {usd: 2}": "dailyBudget",
	} {
		set(limit)
		c.gets(409, "POST "+r+"/resume", "", "raise "+setting, noFlags)
	}
	c.gets(200, "GET "+r, "", unchanged, `"kind":"budget"`, `"resumable":true`)
	set("budget: {tokens: 3000, usd: 3}")
	c.gets(200, "POST "+r+"/resume", "")
	c.awaitStop("r", "done")
	c.gets(409, "POST "+r+"/resume", "", "is done")

	// A run that only plans needs nothing, and can be resumed.
	u.write(filepath.Join(u.repo, "symphony.yaml"), "agents: {default: {command: \"echo 'tasks: [{id: a, goal: A}]'\"}}")
	u.exits(0, "symphony", "plan", "--id", "p", "Plan it")
	c.gets(200, "GET /api/runs/p", "", `"needs":\[\]`, `"resumable":true`)
}
