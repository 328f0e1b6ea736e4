package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// newUserWithAgent returns a user whose agent writes one file, or nil as [newUser] does.
func newUserWithAgent(t *testing.T) *user {
	u := newUser(t)
	if u != nil {
		u.commit(map[string]string{"symphony.yaml": "agents: {default: {command: 'echo $SYMPHONY_TASK > $SYMPHONY_TASK.txt'}}\nreview: false"})
	}
	return u
}

// runPlan runs a plan of these tasks, which must end with the exit code.
func (u *user) runPlan(code int, id, tasks string) {
	u.Helper()
	u.write(u.home+"/plan.yaml", "tasks: ["+tasks+"]")
	u.exits(code, "symphony", "run", "--id", id, "--plan", u.home+"/plan.yaml")
}

// lists checks the values of one field in a list of the API.
func (c *client) lists(path, field, want string) {
	c.Helper()
	var got []string
	for _, value := range c.gets(200, "GET "+path, "").Get("#." + field).Array() {
		got = append(got, value.String())
	}
	if strings.Join(got, " ") != want {
		c.Errorf("%s lists %q, want %q", path, got, want)
	}
}

const (
	plainTask   = `{id: a, goal: Write a}`
	waitingTask = `{id: w, goal: Write w, acceptance: [{manual: Look}]}`
	// exitWaiting is the exit code of a run that waits for a person.
	exitWaiting = 3
)

func TestListsArePaged(t *testing.T) {
	slow(t)
	u := newUserWithAgent(t)
	if u == nil {
		return
	}
	u.runPlan(exitWaiting, "one", waitingTask)
	u.runPlan(0, "two", plainTask)
	u.runPlan(exitWaiting, "three", waitingTask)
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	for query, want := range map[string]string{
		"": "three two one", "?limit=2": "three two", "?limit=2&before=two": "one", "?before=three": "two one", "?before=one": "", "?limit=999": "three two one",
		"?active=true": "three one", "?active=true&limit=1": "three", "?active=true&before=three": "one", "?active=false": "three two one",
	} {
		c.lists("/api/runs"+query, "id", want)
	}
	c.lists("/api/needs", "run", "one three")
	c.lists("/api/needs?limit=1", "run", "one")
	c.lists("/api/needs?after="+c.gets(200, "GET /api/needs", "").Get("0.id").String(), "run", "three")
	for path, message := range map[string]string{
		"runs?limit=0": "limit must be a whole number, 1 or more", "runs?limit=-1": "limit must", "runs?limit=ten": `not \\"ten`, "runs?limit=": "limit must",
		"runs?before=four": "before must be the id of a run", "runs?before=%00": "before must", "runs?active=yes": "active must be true or false",
		"needs?limit=1.5": "limit must", "needs?after=x": "after must be the id of an open need",
	} {
		c.gets(400, "GET /api/"+path, "", message)
	}

	u.expect("all runs", u.exits(0, "symphony", "status"), `\Aone +escalated +0/1 .*\ntwo +done +1/1 .*\nthree .*\n\z`)
	u.expect("the first page", u.exits(0, "symphony", "status", "--limit", "2"), `\Atwo .*\nthree .*\n\z`)
	u.expect("the next page", u.exits(0, "symphony", "status", "--limit", "2", "--before", "two", "--json"), `"id": "one"`, `!"id": "t`)
	u.expect("the page after the last", u.exits(0, "symphony", "status", "--before", "one"), `no run is older than one`)
	u.expect("a bad limit", u.exits(2, "symphony", "status", "--limit", "0"), `--limit must be at least 1`)
	u.expect("a bad run", u.exits(2, "symphony", "status", "--before", "twoo"), `--before: there is no run "twoo".*two`)
	u.expect("a page of one run", u.exits(2, "symphony", "status", "one", "--limit", "1"), `only to the list of runs`)
}

func TestServerForgetsAPrunedRun(t *testing.T) {
	slow(t)
	u := newUserWithAgent(t)
	if u == nil {
		return
	}
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	// Each run is pruned by another process. The second has a shorter log than the first, and the third a longer one.
	for round, count := range []int{2, 1, 3} {
		var tasks []string
		for i := range count {
			tasks = append(tasks, fmt.Sprintf("{id: round%d-%d, goal: Write it, acceptance: [{manual: Look}]}", round, i))
		}
		u.runPlan(exitWaiting, "r", strings.Join(tasks, ", "))
		patterns := []string{fmt.Sprintf("round%d-0", round), fmt.Sprintf("!round[^%d]-0", round)}
		for _, path := range []string{"runs/r", "runs/r/report", "runs/r/activity", "needs"} {
			c.gets(200, "GET /api/"+path, "", patterns...)
		}
		c.gets(200, fmt.Sprintf("GET /api/runs/r/tasks/round%d-0", round), "", `"title":"attempt 1"`)

		// The stream of a waiting run stays open, until the run is pruned.
		response, err := (&http.Client{Timeout: patience}).Do(c.request("GET /api/runs/r/events", ""))
		c.must(err)
		defer response.Body.Close()
		stream := bufio.NewReader(response.Body)
		var events string
		for !strings.Contains(events, `"run.ended"`) {
			line, err := stream.ReadString('\n')
			c.must(err)
			events += line
		}
		u.expect("the stream", events, patterns...)
		u.exits(0, "sh", "-c", "symphony prune r && git branch -D symphony/r")
		_, err = io.Copy(io.Discard, stream)
		c.must(err)
		c.gets(404, "GET /api/runs/r/report", "", "there is no run")
		c.lists("/api/runs", "id", "")
	}
}

func TestUnreadableRunsAreReported(t *testing.T) {
	slow(t)
	tooltest.Need(t, "sqlite3")
	u := newUserWithAgent(t)
	if u == nil {
		return
	}
	u.runPlan(0, "good", plainTask)
	damage := []struct{ id, statement, cause string }{
		{"newer", `UPDATE events SET event = json_set(event, '$.version', 99) WHERE seq = 3`, `event 3 .* newer Symphony`},
		{"garbled", `UPDATE events SET event = '{"seq' WHERE seq = 3`, `event 3 is not JSON`},
		{"gap", `DELETE FROM events WHERE seq = 3`, `event 3 is missing`},
		{"stray", `UPDATE events SET event = json_set(event, '$.task', 'nobody') WHERE event LIKE '%"attempt.started"%'`, `attempt.started. does not fit`},
	}
	for _, d := range damage {
		u.runPlan(0, d.id, plainTask)
		u.exits(0, "sqlite3", ".git/symphony/symphony.db", d.statement+" AND run = '"+d.id+"'")
	}
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	c.lists("/api/runs", "state", "unreadable unreadable unreadable unreadable done")
	c.lists("/api/runs?active=true", "id", "stray gap garbled newer")
	c.gets(200, "GET /metrics", "", `^symphony_runs\{state="unreadable"\} 4$`, `^symphony_runs\{state="done"\} 1$`)
	table, asJSON := u.exits(0, "symphony", "status"), u.exits(0, "symphony", "status", "--json")
	digest, prune := u.exits(0, "symphony", "digest"), u.exits(0, "symphony", "prune", "--older-than", "0s", "--dry-run")
	u.expect("the runs to prune", prune, `^to prune +good$`)
	for _, d := range damage {
		cause := "run " + d.id + ": .*" + d.cause
		c.gets(200, "GET /api/runs", "", `"error":"read the log of `+cause)
		c.gets(500, "GET /api/runs/"+d.id, "", cause)
		u.expect("the table", table, `^good +done`, "^"+d.id+" +unreadable .*"+cause)
		u.expect("the JSON", asJSON, `"reason": "read the log of `+cause)
		u.expect("the digest", digest, cause)
		u.expect("the runs to prune", prune, cause)
	}
	c.gets(201, "POST /api/runs", `{"id": "later", "plan": "tasks: [`+plainTask+`]"}`)
	c.await("/api/runs/later", `^[^\[]*"state":"done"`)
}

func TestDashboardPagesItsRuns(t *testing.T) {
	slow(t)
	tooltest.Need(t, "sqlite3")
	command := browserCommand(t, "pages.mjs")
	u := newUserWithAgent(t)
	if u == nil {
		return
	}
	u.runPlan(exitWaiting, "oldest", waitingTask)
	workbench{dir: u.repo}.insertCopies(t, longLog(t, 1, 10), 60)
	u.exits(0, "sqlite3", ".git/symphony/symphony.db", `UPDATE runs SET created = -1 WHERE id = 'oldest'; DELETE FROM events WHERE run = 'run-3' AND seq = 2`)
	s := startServing(t, u.repo, u.env, "serve", "--listen", "127.0.0.1:0")
	u.exits(0, append(command, s.url, s.token)...)
}
