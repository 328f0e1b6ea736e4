package brief

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// chain returns a run in which api has started on the unlanded work of schema and routes.
func chain(t *testing.T) (*run.State, role.Registry) {
	s, roles := scene(t)
	s.Rules.TaskReviewers = []string{"reviewer"}
	s.GateSet, s.Rules.Guarded, s.Rules.Shared = run.GateSet{}, nil, nil
	apply(s, "", run.PlanAccepted{Tasks: []plan.Task{
		{ID: "schema", Role: "db", Goal: "Add the users table"},
		{ID: "routes", Role: "developer", Goal: "Add a health check"},
		{ID: "api", Role: "developer", Goal: "Serve POST /login", DependsOn: []plan.ID{"schema"}, Writes: []string{"routes.ts"}},
	}})
	finish(s, "schema", "The table is users.", "users.sql")
	finish(s, "routes", "GET /health answers.", "routes.ts")
	apply(s, "api", run.AttemptStarted{Attempt: 1, Ahead: []plan.ID{"schema", "routes"}})
	return s, roles
}

// finish ends a task's attempt, which it starts if need be. Each answer gives the work another digest.
func finish(s *run.State, id plan.ID, answer string, files ...string) {
	if s.Task(id).Phase != run.Working {
		attempt(s, id, nil)
	}
	apply(s, id, run.AttemptEnded{Job: run.JobID(s.Seq), Turn: run.Turn{Ending: run.Finished, Output: answer}, Work: run.Work{Files: files, Digest: answer}}, run.Submitted{})
}

func TestWorkingAhead(t *testing.T) {
	s, roles := chain(t)
	golden(t, "ahead-attempt", ForAttempt(s, s.Task("api"), Attempt{Role: roles["developer"]}).Prompt)

	finish(s, "api", "It is served.", "routes.ts", "login.ts")
	apply(s, "api", run.Reviewed{Role: "reviewer", Findings: []run.Finding{{Severity: run.MustFix, File: "login.ts", Line: 3, Message: "The password is logged."}}})
	apply(s, "routes", run.TaskEnded{Phase: run.Degraded, Reason: "no retries are left"})
	apply(s, "schema", run.SentBack{Setback: run.Setback{Cause: run.Findings}})
	finish(s, "schema", "The table is now accounts.", "users.sql")
	apply(s, "schema", run.TaskEnded{Phase: run.Done})
	apply(s, "api", run.SentBack{Setback: run.Setback{Cause: run.RedGate, Summary: "the gate test failed", Evidence: "no such table: users"}})
	attempt(s, "api", nil)
	b := ForAttempt(s, s.Task("api"), Attempt{Role: roles["developer"], EarlierDiff: strings.Repeat(diff, 100)})
	golden(t, "ahead-attempt-again", b.Prompt+"=== follow-up\n"+b.FollowUp)
}

func TestFindingsThatSentATaskBackAreToldOnce(t *testing.T) {
	s, roles := chain(t)
	finish(s, "api", "It is served.", "login.ts")
	finding := run.Finding{Severity: run.MustFix, File: "login.ts", Message: "The password is logged."}
	apply(s, "api", run.Reviewed{Role: "reviewer", Findings: []run.Finding{finding}},
		run.SentBack{Setback: run.Setback{Cause: run.Findings, Evidence: finding.String()}})
	attempt(s, "api", nil)
	if prompt := ForAttempt(s, s.Task("api"), Attempt{Role: roles["developer"]}).Prompt; strings.Count(prompt, finding.Message) != 1 {
		t.Errorf("the finding is missing or repeated:\n%s", prompt)
	}
}

func TestFinalReviewBeforeTheLastLanding(t *testing.T) {
	s, roles := chain(t)
	finish(s, "api", "It is served.", "login.ts")
	apply(s, "schema", run.TaskEnded{Phase: run.Done})
	final := roleRequest(roles, "red-team", run.FromReviewer, "red-team")
	final.Asked.Ahead = []plan.ID{"routes", "api"}
	golden(t, "ahead-final-review", ForRoleRequest(s, nil, final).Prompt)
}

func TestOneReviewForBothRoles(t *testing.T) {
	s, roles := scene(t)
	apply(s, "", run.PlanAccepted{Tasks: []plan.Task{{ID: "login", Role: "developer", Goal: "Serve POST /login"}}})
	if prompt := ForAttempt(s, s.Task("login"), Attempt{Role: roles["developer"]}).Prompt; strings.Contains(prompt, "other parts") {
		t.Errorf("the only task is told that others do a part of the goal:\n%s", prompt)
	}
	finish(s, "login", "It is served.", "login.ts")
	review := roleRequest(roles, "reviewer", run.FromReviewer, "reviewer")
	review.Asked.Covers = []string{"red-team"}
	golden(t, "combined-review", show(ForRoleRequest(s, s.Task("login"), review)))
}
