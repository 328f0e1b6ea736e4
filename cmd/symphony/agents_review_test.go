package main

import (
	"fmt"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
)

// Without Symphony's sandbox, a program's own read-only mode would apply, so both cases are tried.
func TestEveryKindOfReviewerRunsAScratchTest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setting, claude, gemini, codex string }{
		"confined":   {"", "See @AGENTS.md", "Write `@AGENTS.md` to import it.", repositoryRule},
		"unconfined": {"sandbox: false\n", repositoryRule, "@./AGENTS.md", "Be brief."},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, agenttest.Programs...)
			if u == nil {
				return
			}
			agents := "agents:\n  default: {command: echo 204 > status.txt}\n  builtin: {model: openai/scripted, url: $MODEL/v1, env: [OPENAI_API_KEY]}\n"
			roles, reviewers := "roles:\n", ""
			for _, name := range everyAgent {
				if name != "builtin" {
					agents += fmt.Sprintf("  %[1]s: {use: %[1]s}\n", name)
				}
				roles, reviewers = roles+fmt.Sprintf("  by-%[1]s: {agent: %[1]s}\n", name), reviewers+"by-"+name+","
				u.model.On("Your role: by-"+name,
					agenttest.Write("scratch.sh", "echo \"it answers $(cat status.txt)\" > result.txt && cat result.txt\n"),
					agenttest.Shell("sh scratch.sh"),
					agenttest.Say(`{"findings": []}`))
			}
			u.commit(map[string]string{
				"plan.yaml":     "tasks: [{id: api, goal: Answer, writes: [status.txt]}]",
				"symphony.yaml": c.setting + agents + roles + "review: {task: [" + reviewers + "], final: []}",
				// The programs' own guides import AGENTS.md, copy it, or take its place.
				"AGENTS.md": repositoryRule, "CLAUDE.md": c.claude, "GEMINI.md": c.gemini, "AGENTS.override.md": c.codex,
			})

			u.exits(0, "symphony", "run", "--plan", "plan.yaml", "--id", "r")
			for _, name := range everyAgent {
				u.expect("what "+name+" ran", u.results("Your role: by-"+name), "it answers 204")
				u.expectGuideOnce("Your role: by-" + name)
			}
			u.expect("the branch", u.exits(0, "git", "diff", "--name-only", "main", "symphony/r"), `\Astatus.txt\n\z`)
		})
	}
}
