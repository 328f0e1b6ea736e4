package main

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// fileDiff returns the request for one file of a change of the run "r".
func fileDiff(change gjson.Result, path string) string {
	return "GET /api/runs/r/file-diff?" + url.Values{"before": {change.Get("before").Str}, "after": {change.Get("after").Str}, "path": {path}}.Encode()
}

// lineComment returns the body of a comment on a line of a change.
func lineComment(change gjson.Result, task, path, side string, line int) string {
	body := arguments{"before": change.Get("before").Str, "after": change.Get("after").Str, "path": path, "side": side, "line": line, "text": "Why this?"}
	if task != "" {
		body["task"] = task
	}
	return asJSON(body)
}

// reviewedAgent's task late changes a file that the reviewer of task odd remarked on.
const reviewedAgent = `cat > "$WORK/brief-$SYMPHONY_TASK"
case $SYMPHONY_ROLE/$SYMPHONY_TASK in
planner/*) echo 'tasks: [{id: more, goal: More, writes: [more.txt]}]' ;;
reviewer/odd) echo '{"findings": [{"severity": "minor", "file": "zz/auth.go", "line": 20, "message": "Stays"}, {"severity": "minor", "file": "zz/auth.go", "line": 30, "message": "Goes"}]}' ;;
reviewer/*) echo '{"findings": []}' ;;
*/odd)
	seq 100000 > big.txt
	sed 's/^line 10$/line ten/' zz/auth.go > edited && mv edited zz/auth.go
	mv old.txt new.txt; chmod +x tool.sh; ln -s new.txt link; rm gone.txt; printf 'a\0b' > binary
	echo '* -diff' > .gitattributes
	for name in ':(glob)*' '-n "é"' 'two
lines'; do printf 'x\377\r\nend' > "./$name"; done
	head -c 70000 /dev/zero | tr '\0' x > long.js ;;
*/late)
	{ echo '// New'; grep -v '^line 30$' zz/auth.go; } > edited && mv edited zz/auth.go
	{ echo "token = $LEAK"; cut -d= -f2 .env; } > leak.txt
	await commented; rm leak.txt; symphony tool inbox '{}' > "$WORK/inbox" ;;
*) echo more > more.txt ;;
esac`

func TestReviewingAChange(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	work := t.TempDir()
	u.env = append(u.env, "LEAK="+leakedToken, "WORK="+work)
	auth := "package zz\n/*\n"
	for i := 3; i < 40; i++ {
		auth += fmt.Sprintln("line", i)
	}
	u.commit(map[string]string{
		".gitignore": ".env\n", "agent.sh": reviewedAgent, "zz/auth.go": auth + "*/\n", "old.txt": "moved\n", "tool.sh": "true\n", "gone.txt": "gone\n",
		"symphony.yaml": `
agents: {default: {command: sh agent.sh, env: [LEAK]}}
env: [WORK]
sandbox: {write: $WORK}
gates: []
copy: [.env]
checks: {off: [protected]}
review: {task: [reviewer], final: []}`,
	})
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	u.write(filepath.Join(u.repo, ".env"), "DB_PASSWORD=n3wer-than-the-Server\n")
	c.gets(201, "POST /api/runs", asJSON(arguments{"id": "r", "plan": `tasks:
  - {id: odd, goal: Write odd files}
  - {id: late, goal: Edit, dependsOn: [odd], writes: [zz/auth.go, leak.txt]}`}))
	c.await("/api/runs/r/tasks/odd/change", `"landed":true`)
	c.showsEveryKindOfFile(c.gets(200, "GET /api/runs/r/tasks/odd/change", ""))

	// A working agent's files are shown, and it is told of a comment on them.
	live := gjson.Parse(c.await("/api/runs/r/tasks/late/change", `"landed":false.*"leak.txt","status":"added","added":2`))
	c.gets(200, fileDiff(live, "leak.txt"), "", `token = \[secret\]`, `!n3wer`)
	c.gets(409, "POST /api/runs/r/comment", lineComment(live, "odd", "zz/auth.go", "new", 1), `reads no more mail`)
	c.gets(404, "POST /api/runs/r/comment", lineComment(live, "late", "zz/auth.go", "new", 99), `no line 99`)
	c.gets(400, "POST /api/runs/r/comment", lineComment(live, "late", "zz/auth.go", "left", 1), `old or new`)
	c.gets(200, "POST /api/runs/r/comment", lineComment(live, "late", "zz/auth.go", "old", 30), `^\{"to":"late"\}`)
	u.write(filepath.Join(work, "commented"), "")
	c.await("/api/runs/r", `^[^\[]*"state":"done"`)
	u.expect("the mail", u.exits(0, "cat", filepath.Join(work, "inbox")), "Why this\\?\n```\nThese are the user's own", "not the user's words:\n```\nzz/auth.go, line 30 before.*\nline 30\n")
	c.gets(200, fileDiff(live, "leak.txt"), "", `token = \[secret\]`)

	// The run's change has the findings on the lines that they have now, and none of the base's new commits.
	u.commit(map[string]string{"theirs.txt": "theirs\n"})
	c.gets(200, "POST /api/runs/r/sync", "")
	whole := gjson.Parse(c.await("/api/runs/r/change", `"before":"`+strings.TrimSpace(u.exits(0, "git", "rev-parse", "main"))))
	u.expect("the run's change", whole.Raw, `!theirs.txt`, `"path":"zz/auth.go"[^}]*"tasks":\["odd","late"\]`,
		`"file":"zz/auth.go","line":21,"message":"Stays","role":"reviewer","task":"odd"`, `"file":"zz/auth.go","message":"Goes"`)
	c.gets(200, fileDiff(whole, "zz/auth.go"), "", `!"new":21,`)
	c.gets(200, fileDiff(whole, "zz/auth.go")+"&whole=true", "", `"old":20,"new":21,"tokens":\[\{"text":"line 20"`)
	c.gets(200, fileDiff(whole, "theirs.txt")+"&whole=true", "", `"kind":"context","old":1,"new":1`)

	c.gets(200, "POST /api/runs/r/comment", lineComment(whole, "", "zz/auth.go", "new", 11), `^\{"amendment":1\}`)
	c.await("/api/runs/r/amendments/1", `"text":"Why this\?","about":"zz/auth.go, line 11:\\nline ten","outcome":"applied"`)
	u.expect("the planner's brief", u.exits(0, "cat", filepath.Join(work, "brief-plan")), "not the user's words:\n```\nzz/auth.go, line 11:\nline ten\n```\n\nThe user's own words:\n```\nWhy this\\?\n```")
}

func (c *client) showsEveryKindOfFile(change gjson.Result) {
	c.user.expect("the change", change.Raw,
		`"path":"big.txt","status":"added","added":100000,`, `"path":"zz/auth.go","status":"modified","added":1,"removed":1,`,
		`"path":"new.txt","oldPath":"old.txt","status":"renamed"`, `"path":"gone.txt","status":"deleted"`, `"path":"binary"[^}]*"binary":true`,
		`"path":"tool.sh"[^}]*"mode":"now executable"`, `"path":"link"[^}]*"mode":"symbolic link"`, `"line":20,"message":"Stays"`)
	c.gets(200, "GET /api/runs/r/tasks/odd/diff", "", `The diff is cut here.*\+line ten`)

	c.gets(200, fileDiff(change, "zz/auth.go"), "", `"kind":"removed","old":10,"tokens":\[\{"text":"line 10","class":"comment"\}\]\},\{"kind":"added","new":10,`)
	for _, name := range []string{":(glob)*", `-n "é"`, "two\nlines"} {
		c.gets(200, fileDiff(change, name), "", `^\{"lines":\[\{"kind":"added","new":1,"tokens":\[\{"text":"x�\\r"\}\]\},.*"end".*No newline`)
	}
	c.gets(200, fileDiff(change, "long.js"), "", `is cut after`)
	c.gets(200, fileDiff(change, "binary"), "", `"kind":"note"`, `!added`)
	c.gets(200, fileDiff(change, "gone.txt"), "", `"kind":"removed","old":1`)
	c.gets(200, fileDiff(change, "big.txt"), "", `"new":2000,"tokens":\[\{"text":"2000"\}\]\}\],"next":2000\}`)
	c.gets(200, fileDiff(change, "big.txt")+"&from=98000", "", `^\{"lines":\[\{"kind":"added","new":98001,`, `"100000"\}\]\}\]\}`)

	for _, path := range []string{"zz", "*", "../x", "a\x00"} {
		c.gets(404, fileDiff(change, path), "", `has no file`)
	}
	c.gets(400, "GET /api/runs/r/file-diff?before=--output=x&after=HEAD&path=a", "", `full ids`)
	c.gets(404, strings.Replace(fileDiff(change, "big.txt"), change.Get("after").Str, strings.Repeat("1", 40), 1), "", `lacks the commit`)
}

// The first task lands while the group works, so the lockfile is regenerated when the group lands.
func TestLandedGroupShowsItsCommit(t *testing.T) {
	slow(t)
	u := newUser(t)
	if u == nil {
		return
	}
	work := t.TempDir()
	u.env = append(u.env, "WORK="+work)
	u.commit(map[string]string{"deps/base": "", "deps.lock": "base\n", "agent.sh": `touch deps/$SYMPHONY_TASK "$WORK/$SYMPHONY_TASK"
case $SYMPHONY_TASK in
first) await two; ls deps > deps.lock ;;
one) echo never landed > deps.lock ;;
two) await go ;;
esac`, "symphony.yaml": `
agents: {default: {command: sh agent.sh}}
env: [WORK]
sandbox: {write: $WORK}
gates: []
regenerate: {deps.lock: ls deps > deps.lock}
review: false`})
	c := newClient(u, "serve", "--listen", "127.0.0.1:0")
	c.gets(201, "POST /api/runs", asJSON(arguments{"id": "r", "plan": `tasks:
  - {id: first, goal: First, writes: [deps/first]}
  - {id: one, goal: One, group: g, writes: [deps/one]}
  - {id: two, goal: Two, group: g, dependsOn: [one], writes: [deps/two]}`}))
	c.await("/api/runs/r/tasks/first/change", `"landed":true,"with":\[\]`)
	c.gets(200, "GET /api/runs/r/tasks/two/change", "", `"landed":false,"with":\[\],"ahead":\["one"\]`, `"deps/two"`, `!deps/one`)
	u.write(filepath.Join(work, "go"), "")
	c.await("/api/runs/r", `^[^\[]*"state":"done"`)
	c.gets(200, "GET /api/runs/r/tasks/one/change", "", `"landed":true,"with":\["two"\],"ahead":\[\]`, `"deps.lock"[^}]*"generated":true`, `"deps/two"[^}]*"tasks":\["two"\]`)
	c.gets(200, "GET /api/runs/r/tasks/one/diff", "", `first\\n\+one\\n`, `!never landed`)
	u.expect("the diff", u.exits(0, "symphony", "diff", "r", "one"), `^ first\n\+one$`, `!never landed`)
}
