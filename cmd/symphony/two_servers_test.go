package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/symphony/symphony/internal/store/database/dbtest"
)

// sharedAgent's planner adds the task c. The agent of a keeps its prompt, and works until it may go on.
const sharedAgent = `case $SYMPHONY_TASK in
plan) echo 'tasks: [{id: a}, {id: b}, {id: c, goal: C, writes: [c.txt]}]' ;;
a) cat > a.txt; touch "$WORK/working"; await go ;;
*) echo $SYMPHONY_TASK > $SYMPHONY_TASK.txt ;;
esac`

// Each server has a clone and a home of its own. They share only the database and the git remote.
func TestTwoServersSteerOneRun(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	work := t.TempDir()
	u.env = append(u.env, "WORK="+work, "SYMPHONY_DATABASE_URL="+dbtest.Start(t, "fsync=off").URL())
	u.commit(map[string]string{"agent.sh": sharedAgent, "symphony.yaml": "agents: {default: {command: sh agent.sh}}\nenv: [WORK]\nsandbox: {write: $WORK}\nreview: false\narbiter: {every: 200ms}"})
	other := *u
	other.repo, other.env = t.TempDir(), append([]string{"SYMPHONY_HOME=" + t.TempDir()}, u.env...)
	u.exits(0, "sh", "-c", `git clone -q --bare . "$0" && git remote add origin "$0" && git clone -q "$0" "$1"`, t.TempDir(), other.repo)
	one, two := newClient(u, "serve", "--listen", "127.0.0.1:0"), newClient(&other, "serve", "--listen", "127.0.0.1:0")

	const r = "/api/runs/r"
	request := asJSON(arguments{"key": "k", "id": "r", "goal": "Write", "plan": `tasks:
  - {id: a, goal: A, writes: [a.txt]}
  - {id: b, goal: B, writes: [b.txt], acceptance: [{manual: Look at it}]}`})
	one.gets(201, "POST /api/runs", request)
	two.gets(201, "POST /api/runs", request, `"id":"r"`)
	two.gets(409, "POST /api/runs", `{"key": "k", "goal": "Something else"}`, "has started run r")
	u.exits(0, "await", "working")

	// The second server shows work in progress as of its latest snapshot in the log, and fetches that.
	working := gjson.Parse(two.await(r+"/tasks/a/change", `"landed":false.*"a.txt"`))
	two.gets(200, fileDiff(working, "a.txt"), "", `"kind":"added","new":1`)
	two.gets(200, "POST "+r+"/comment", lineComment(working, "a", "a.txt", "new", 1), `"to":"a"`)
	two.gets(404, strings.Replace(fileDiff(working, "a.txt"), working.Get("after").Str, strings.Repeat("1", 40), 1), "", `load the change again`)

	two.gets(200, "POST "+r+"/mail", `{"to": "a", "text": "Use green ink"}`)
	two.await("/api/needs", `"task":"b","kind":"approval"`)
	answer := asJSON(arguments{"verb": "approve", "need": two.gets(200, "GET /api/needs", "").Get("0.id").String()})
	two.gets(200, "POST "+r+"/answer", answer)
	one.gets(409, "POST "+r+"/answer", answer)
	landed := gjson.Parse(two.await(r+"/change", `"b.txt"`))
	two.gets(200, "POST "+r+"/comment", lineComment(landed, "", "b.txt", "new", 1), `"amendment":1`)
	one.await(r+"/amendments/1", `"about":"b.txt, line 1:\\nb","outcome":"applied","added":\["c"\]`)

	// The first server's agents stop, and the second server does the rest.
	two.gets(200, "POST "+r+"/cancel", "")
	one.awaitStop("r", "cancelled")
	two.gets(201, "POST /api/runs", request, `^[^\[]*"state":"cancelled"`)
	u.write(filepath.Join(work, "go"), "")
	two.gets(200, "POST "+r+"/resume", "")
	one.awaitStop("r", "done")

	one.gets(200, fileDiff(one.gets(200, "GET "+r+"/tasks/a/change", "", `"landed":true`), "a.txt"), "", `Use green ink`)
	one.gets(200, "GET "+r+"/diff", "", `b/a.txt.*Use green ink.*b/b.txt.*b/c.txt`)
	for _, path := range []string{"/api/runs", "/api/needs", r, r + "/events", r + "/mail", r + "/directions", r + "/diff", r + "/change", r + "/tasks/a"} {
		_, _, first := one.do(one.request("GET "+path, ""))
		if status, _, second := two.do(two.request("GET "+path, "")); status != 200 || first != second {
			t.Errorf("the servers differ on %s (%d):\n%s\n%s", path, status, first, second)
		}
	}

	startsOneRun(`{"key": "twins", "confirm": true, "plan": "tasks: [{id: a, goal: A}]"}`, one, two, one, two)
	if runs := one.gets(200, "GET /api/runs", "").Get("#").Int(); runs != 2 {
		t.Errorf("two keys have started %d runs", runs)
	}

	// Of two requests for one new id with different bases, one is refused.
	statuses := make(chan int)
	for c, base := range map[*client]string{one: "main", two: "symphony/r"} {
		go func() {
			status, _, _ := c.do(c.request("POST /api/runs", asJSON(arguments{"id": "s", "base": base, "confirm": true, "plan": "tasks: [{id: a, goal: A}]"})))
			statuses <- status
		}()
	}
	if first, second := <-statuses, <-statuses; min(first, second) != 201 || max(first, second) != 409 {
		t.Errorf("requests with different bases got %d and %d", first, second)
	}
}
