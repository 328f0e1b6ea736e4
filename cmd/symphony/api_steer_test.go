package main

import (
	"os"
	"path/filepath"
)

// steeredAgent's planner gives the answer that the test has prepared. The agent of the task mine never finishes.
const steeredAgent = `cat > /dev/null
case $SYMPHONY_TASK in
plan) cat "$WORK/answer" ;;
mine) echo draft > mine.txt; await never ;;
limited) [ -e "$WORK/lifted" ] || { echo "Claude AI usage limit reached|$(($(date +%s) + 3600))"; exit 1; } ;;
asks) symphony tool ask '{"question": "Why?"}' ;;
*) echo done > $SYMPHONY_TASK.txt ;;
esac`

// steersARun answers the planner, changes a live plan, takes over a task, amends the run and merges it.
func (c *client) steersARun() {
	const r = "/api/runs/s"
	u, work := c.user, c.user.getenv("WORK")
	plans := func(answer string) { u.write(filepath.Join(work, "answer"), answer) }
	awaitDone := func() { c.await(r, `^[^\[]*"state":"done"`) }
	u.commit(map[string]string{"agent.sh": steeredAgent, "symphony.yaml": `
agents: {default: {command: sh agent.sh}}
env: [WORK]
sandbox: {write: $WORK}
setup: ['if [ -e $WORK/slow ]; then touch $WORK/setting-up; await fast; fi']
gates: [{name: hello, run: echo the gate speaks}]
review: false`})

	plans(`{"questions": ["Which colour?"]}`)
	c.gets(201, "POST /api/runs", `{"id": "s", "goal": "Paint it", "personAtHand": true}`)
	c.await(r, `"kind":"planner".*Which colour`)
	plans(`tasks: [{id: mine, goal: Paint, writes: [mine.txt]}]`)
	c.gets(200, "POST "+r+"/answer", `{"verb": "approve", "note": "Green"}`)
	c.await(r+"/tasks/mine/diff", `\+draft`)

	c.gets(409, "POST /api/runs", `{"id": "s", "goal": "Paint it red"}`, `another goal.*amend this one"`)
	const tasks = `tasks: [{id: mine, goal: Paint, writes: [mine.txt]}, {id: b, goal: B, writes: [b.txt]}`
	c.gets(201, "POST /api/runs", `{"id": "s", "plan": "`+tasks+`]"}`, `"graph":\{"b"`)
	c.gets(200, "PUT "+r+"/plan", `{"text": "`+tasks+`, {id: c, goal: C, writes: [c.txt]}]"}`, `"graph":\{"b":\[\],"c"`)
	c.await(r+"/diff", `b/b.txt.*b/c.txt`)
	c.gets(200, "GET "+r+"/diff", "", `!mine.txt`)
	c.gets(409, "POST "+r+"/merge", "", `is not done`)
	c.gets(409, "POST "+r+"/tasks/mine/submit", `{}`, `nobody has taken`)

	// Other requests are answered while a take waits for setup.
	u.write(filepath.Join(work, "slow"), "")
	taken := make(chan string, 1)
	go func() {
		defer close(taken)
		taken <- c.gets(200, "POST "+r+"/tasks/mine/take", "").Get("path").String()
	}()
	u.exits(0, "await", "setting-up")
	c.gets(200, "GET "+r, "", `"state":"taken"`)
	c.gets(200, "POST "+r+"/mail", `{"to": "mine", "text": "Two coats"}`)
	u.write(filepath.Join(work, "fast"), "")
	folder := <-taken
	u.write(filepath.Join(folder, "mine.txt"), "green\n")
	c.gets(200, "GET "+r+"/tasks/mine/diff", "", `\+green`)
	c.holds(c.gets(200, "POST "+r+"/tasks/mine/preview", "").Get("path").String(), "mine.txt")
	c.gets(200, "POST "+r+"/tasks/mine/submit", `{"note": "By hand"}`)
	awaitDone()

	plans("No plan.")
	c.gets(202, "POST "+r+"/amend", `{"text": "Do the impossible"}`, `"number":1`)
	c.await(r+"/amendments/1", `"outcome":"refused","reason":".*no usable plan`)
	awaitDone()
	plans(`tasks: [{id: gloss, goal: Varnish, writes: [gloss.txt]}]`)
	c.gets(202, "POST "+r+"/amend", `{"text": "Make it shine", "confirm": true}`, `"number":2`, `!outcome`)
	c.await("/api/needs", `"kind":"amendment".*add gloss`)
	c.gets(200, "POST "+r+"/answer", `{"verb": "approve"}`)
	c.gets(200, "GET "+r+"/amendments/2", "", `"outcome":"applied","added":\["gloss"\]`)
	awaitDone()
	c.gets(200, "GET "+r+"/directions", "", `"text":"Green".*"text":"Two coats".*"text":"By hand".*"text":"Make it shine"`, `!impossible`)
	c.holds(c.gets(200, "POST "+r+"/preview", "").Get("path").String(), "gloss.txt")

	u.commit(map[string]string{"other.txt": "other"})
	c.gets(409, "POST "+r+"/merge", "", `sync it, wait until it is done, and merge again"`)
	c.gets(200, "POST "+r+"/sync", "")
	awaitDone()
	c.gets(200, "POST "+r+"/merge", "", `"branch":"main".*"after":"\w{40}"`)
	c.holds(u.repo, "gloss.txt")
}

// probesAProvider has a paused agent try again, beside a question that must stay open. It follows steersARun.
func (c *client) probesAProvider() {
	const r = "/api/runs/p"
	c.gets(201, "POST /api/runs", `{"id": "p", "parallel": 1, "plan": "tasks: [{id: asks, goal: Ask}, {id: limited, goal: Wait}]"}`)
	c.await(r, `"pauses":.*"kind":"question"`)
	c.user.write(filepath.Join(c.user.getenv("WORK"), "lifted"), "")
	c.gets(200, "POST "+r+"/probe", "")
	c.await(r, `^[^\[]*"state":"escalated".*"id":"limited"[^}]*"state":"done".*"kind":"question"`)
}

func (c *client) holds(folder, file string) {
	c.Helper()
	_, err := os.Stat(filepath.Join(folder, file))
	c.must(err)
}
