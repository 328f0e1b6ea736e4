package brief

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

func TestPlannerRevises(t *testing.T) {
	s, roles := midway(t)
	attempt(s, "api", &run.Turn{Ending: run.Finished, Output: "There is no session store."}, "packages/api/login.ts")
	apply(s, "api", run.SentBack{Setback: run.Setback{Cause: run.RedGate, Summary: "the gate test failed", Evidence: "no such table"}},
		run.TaskStuck{Question: run.Question{Kind: run.RetriesExhausted, Text: "no retries are left"}})
	apply(s, "client", run.TaskAdded{Spec: plan.Task{ID: "client", Role: "developer", Goal: "Add a <client>", DependsOn: []plan.ID{"api"}}, By: "web"})
	apply(s, "api-tests", run.Take{By: "Ann <ann@example.com>"})
	apply(s, "", run.Amend{Goal: "Implement user login\nwith passkeys"}, run.Direction{Kind: run.ByAnswer, Verb: run.Reject, Text: "Only on the web."})

	c := roleRequest(roles, "planner", run.FromPlanner, "")
	for name, purpose := range map[string]run.Purpose{"amend": {Amendment: 1}, "reshape": {Reshape: "api"}} {
		c.Asked.Purpose = purpose
		b := ForRoleRequest(s, nil, c)
		golden(t, name, b.Prompt)
		if _, err := plan.FromRevision(b.Instructions+b.Prompt, plan.Current{}, s.Rules.Vocabulary()); err == nil {
			t.Errorf("%s: repeating the brief gives a plan", name)
		}
	}
}

func TestAmendmentOfALargePlanNamesEveryTaskThatItCouldDrop(t *testing.T) {
	s, roles := scene(t)
	var tasks []plan.Task
	for i := range 1000 {
		tasks = append(tasks, plan.Task{ID: plan.ID(fmt.Sprint("t", i)), Goal: strings.Repeat("word ", 400)})
	}
	apply(s, "", run.PlanAccepted{Tasks: tasks}, run.Amend{Text: "Also log out."})
	c := roleRequest(roles, "planner", run.FromPlanner, "")
	c.Asked.Amendment, c.MaxTokens = 1, 12_000
	b := ForRoleRequest(s, nil, c)
	if size := Tokens(b.Instructions + b.Prompt); size > c.MaxTokens || !strings.Contains(b.Prompt, ", t998, t999.") {
		t.Errorf("the brief has %d tokens, or does not name the last tasks", size)
	}
}

func TestPlannerIsOfferedQuestionsOnlyIfAPersonIsAtHand(t *testing.T) {
	s, roles := scene(t)
	for _, s.Rules.PersonAtHand = range []bool{false, true} {
		prompt := ForRoleRequest(s, nil, roleRequest(roles, "planner", run.FromPlanner, "")).Prompt
		if strings.Contains(prompt, `{"questions"`) != s.Rules.PersonAtHand {
			t.Errorf("with PersonAtHand %v, the prompt is:\n%s", s.Rules.PersonAtHand, prompt)
		}
		if asked, _ := document.Answer[struct {
			Questions []string `json:"questions" required:"true"`
		}](prompt); len(asked.Questions) > 0 {
			t.Errorf("repeating the brief asks %q", asked.Questions)
		}
	}
}
