package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

// The agents have no shell, so each must read the file with its own tool, which may cut long lines.
func TestEveryKindOfAgentReadsALongGoal(t *testing.T) {
	u := newUser(t, agenttest.Programs...)
	if u == nil {
		return
	}
	half := strings.Repeat("登录页面出错。", 600)
	goal := half + "MIDDLE" + half
	file := fmt.Sprintf("%s/.git/symphony/runs/r/goals/%.6x-wrapped.txt", u.repo, sha256.Sum256([]byte(goal)))
	plan := "goal: " + goal + "\ntasks:\n"
	for _, name := range everyAgent {
		plan += fmt.Sprintf("  - {id: %[1]s, role: reader-%[1]s, goal: Read it, tools: [read], retries: 0}\n", name)
		u.model.On("Your task: "+name, agenttest.Read(file))
	}
	settings := rolePerAgent(`{model: openai/scripted, url: "$MODEL/v1", env: [OPENAI_API_KEY]}`, func(name string) string { return name })
	u.commit(map[string]string{"plan.yaml": plan, "symphony.yaml": settings + "briefTokens: 8000\n"})

	u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
	for _, name := range everyAgent {
		if brief := u.exits(0, "symphony", "context", "r", name); !strings.Contains(brief, file) || strings.Contains(brief, "MIDDLE") {
			t.Errorf("the brief of %s does not name %s, or is not cut", name, file)
		}
		if read := u.results("Your task: " + name); !strings.Contains(read, "MIDDLE") {
			t.Errorf("%s could not read the middle of the goal: %.500s", name, read)
		}
	}
}

// longTicket has a ticket of 600 KB in Chinese, which is edited while an agent works.
func longTicket(open openShop) {
	s := open("github: {$GITHUB, poll: 1h}\nlinear: {$LINEAR, poll: 500ms}", `[ $SYMPHONY_TASK != work ] || await proceed
sed -n 's/^- The goal[a-z ]*: .\([^ ]*txt\).*/\1/p' "$WORK/$SYMPHONY_RUN.$SYMPHONY_TASK.$SYMPHONY_ATTEMPT" | xargs grep -h Answer >> "$WORK/$SYMPHONY_TASK.read"
if [ $SYMPHONY_TASK = plan -a -e $WORK/eng-1.work.1 ]; then
	exec echo '{"tasks": [{"id": "work", "goal": "Do the work"}, {"id": "more", "goal": "Do more", "dependsOn": ["work"]}]}'
fi`)
	half := strings.Repeat("登录页面出错。\n", 14_000)
	s.linear.Add("ENG-1", linearIssue{Title: "登录页面出错", Description: half + "Answer 204\n" + half})
	s.linear.Label("ENG-1", "ada")
	s.serve()
	s.await("the agent works", func() bool { return s.file("eng-1.work.1") != "" })
	s.linear.Edit("ENG-1", "ada", half+"Answer 200\n"+half)
	s.await("the edit has reached the run", func() bool { return saying(s.linear.Issue("ENG-1").Comments, "`more` pending") > 0 })
	s.touch("proceed")
	s.await("the ticket is in review", func() bool { return s.linear.Issue("ENG-1").State == "In Review" })
	s.expect("what the planner read first", s.file("plan.read"), `\AAnswer 204\n`)
	same(s, "what the last task read", s.file("more.read"), "Answer 200\n")
	s.expect("the edit, in the last task's prompt", s.file("eng-1.more.1"), `Answer 200`, `Answer 204`)
}
