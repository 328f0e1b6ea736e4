package brief

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); run with -update and read the diff. Got:\n%s", path, err, got)
	}
}

const loginPlan = `
tasks:
  - {id: contract, role: architect, goal: Define POST /login, writes: [contracts/auth.yaml]}
  - {id: audit, goal: Record sign-ins in the audit log, writes: [audit/**]}
  - id: api
    role: api
    goal: Implement the login endpoint
    background: Sessions exist already
    constraints: [Add no library, Keep the error shape]
    dependsOn: [contract, audit]
    waitFor: [schema.ready]
    reads: [contracts/auth.yaml]
    writes: [packages/api/**]
    group: backend
    acceptance:
      - run: npm test -w api
      - contains: [login, "401"]
      - anyOf: [created, exists]
      - judge: Wrong passwords get 401
      - manual: Look at the error text
  - {id: api-tests, role: test, goal: Cover the endpoint, writes: [tests/**], group: backend}
  - {id: web, role: frontend, goal: Build the form, writes: [apps/web/**]}
  - {id: lookup, role: support, goal: Is order 42 late?, tools: [orders]}
`

const diff = "diff --git a/login.ts b/login.ts\n--- a/login.ts\n+++ b/login.ts\n@@ -1 +1 @@\n-old\n+new\n"

var guide = Guide{Name: "AGENTS.md", Text: "Run this:\n```\npnpm lint\n```\n"}

// scene returns a run with no plan yet. Its roles have short prompts, so that
// golden files show the brief's own words.
func scene(t testing.TB) (*run.State, role.Registry) {
	t.Helper()
	roles, err := role.New(config.Settings{
		Tools: map[string]config.Tool{"orders": {}},
		Roles: map[string]config.Role{
			"api":      {Paths: glob.Set{"packages/**"}},
			"security": {Paths: glob.Set{"packages/api/**"}},
			"support":  {GoodAt: "orders", ReadOnly: new(true), Tools: []string{"read", "orders"}, Subscribe: []string{"order.late"}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, r := range roles {
		r.Prompt = "(the prompt of " + name + ")"
		roles[name] = r
	}
	s := run.NewState()
	apply(s, "", run.Created{ID: "login", Goal: "Implement user login"})
	s.Rules = run.Rules{Parallel: 5, Roles: roles.Rules(), Guarded: glob.Set{"packages/shared/**"}, Shared: glob.Set{"routes.ts"}}
	s.GateSet.Gates, s.GateSet.AllowedFailures = []gatespec.Gate{{Name: "test", Run: "pnpm test"}, {Name: "lint", Run: "pnpm lint"}}, []string{"lint"}
	s.GateSet.Regenerate = map[string]string{"pnpm-lock.yaml": "pnpm install --lockfile-only"}
	return s, roles
}

func apply(s *run.State, task plan.ID, bodies ...run.Body) {
	for _, body := range bodies {
		s.Apply(run.Event{Seq: s.Seq + 1, Time: time.Unix(s.Seq, 0), Task: task, Body: body})
	}
}

// attempt starts a task, and ends its turn if one is given.
func attempt(s *run.State, id plan.ID, turn *run.Turn, files ...string) {
	apply(s, id, run.AttemptStarted{Attempt: s.Task(id).AttemptCount() + 1})
	if turn != nil {
		apply(s, id, run.AttemptEnded{Job: run.JobID(s.Seq), Turn: *turn, Work: run.Work{Files: files}})
	}
}

// midway returns a run in which api can start: contract is done, audit is
// degraded, and web is at work.
func midway(t testing.TB) (*run.State, role.Registry) {
	t.Helper()
	s, roles := scene(t)
	p, err := plan.Parse("plan", []byte(loginPlan), s.Rules.Vocabulary())
	if err != nil {
		t.Fatal(err)
	}
	apply(s, "", run.PlanAccepted{Tasks: p.Tasks})
	attempt(s, "contract", &run.Turn{Ending: run.Finished, Output: "POST /login returns a token.", Report: run.Report{
		Summary: "feat(auth): define login", Why: "It matches /logout.", Dependencies: []string{"sessions"}, Risks: []string{"No rate limit"},
	}}, "contracts/auth.yaml")
	apply(s, "contract", run.ApproachStated{Text: "Extend the OpenAPI file."}, run.DecisionRecorded{Text: "Times are UTC."},
		run.TopicPublished{Topic: "schema.ready", Text: "See users.sql"}, run.TaskEnded{Phase: run.Done})
	apply(s, "audit", run.TaskEnded{Phase: run.Degraded, Reason: "a person skipped it"})
	attempt(s, "web", nil)
	return s, roles
}

func show(b Brief) string {
	return "=== instructions\n" + b.Instructions + "=== prompt\n" + b.Prompt + "=== follow-up\n" + b.FollowUp
}

func TestFirstAttempt(t *testing.T) {
	s, roles := midway(t)
	apply(s, "api", run.MailSent{From: "web", Text: "Please return the user's name."})
	attempt(s, "api", nil)
	apply(s, "api", run.MailSent{From: "web", Text: "This has not been delivered."})
	b := ForAttempt(s, s.Task("api"), Attempt{Role: roles["api"], Mark: "a1b2c3", Context: Context{Guide: guide, Confined: true}})
	golden(t, "first-attempt", b.Instructions+"=== prompt\n"+b.Prompt)

	for _, other := range []plan.ID{"contract", "api-tests", "web", "lookup"} {
		if strings.Contains(show(b), s.Task(other).Goal) {
			t.Errorf("the brief has the goal of %s", other)
		}
	}
}

func TestFurtherAttempt(t *testing.T) {
	s, roles := midway(t)
	apply(s, "web", run.MailSent{From: "api", Text: "This was read by the first attempt."})
	attempt(s, "web", &run.Turn{Ending: run.Finished, Output: "The form is built."}, "apps/web/login.ts")
	apply(s, "client", run.TaskAdded{Spec: plan.Task{ID: "client", Role: "developer", Goal: "Add a client"}, Blocks: "web"})
	attempt(s, "client", &run.Turn{Ending: run.Finished, Output: "Call client.login()."}, "client.ts")
	apply(s, "client", run.TaskEnded{Phase: run.Done})
	apply(s, "web",
		run.ApproachStated{Text: "One component."}, run.LeaseClaimed{Paths: glob.Set{"packages/shared/form.ts"}, Why: "It lacks a password field."},
		run.TopicAwaited{Topic: "schema.ready"},
		run.SentBack{Setback: run.Setback{Cause: run.RedGate, Summary: "the gate test failed", Evidence: "login.ts:3: no such name\n"}},
		run.SentBack{Setback: run.Setback{Cause: run.Conflict, Summary: "it conflicts with client"}},
		run.SandboxRefused{SandboxRefusal: run.SandboxRefusal{Access: "network", Target: "db:5432", By: "the gate test", Setting: `sandbox: {network: ["db:5432"]}`}},
		run.MailSent{From: run.Person, Text: "Use a blue button."})
	attempt(s, "web", nil)
	b := ForAttempt(s, s.Task("web"), Attempt{
		Role: roles["frontend"], Conflicts: []string{"apps/web/login.ts: both changed it"},
		BaseDiff: strings.ReplaceAll(diff, "login", "client"), EarlierDiff: diff, Notes: []string{"The workspace is not prepared."},
	})
	golden(t, "further-attempt", b.Prompt+"=== follow-up\n"+b.FollowUp)

	apply(s, "web", run.SentBack{Setback: run.Setback{Cause: run.Replanned}})
	if b := ForAttempt(s, s.Task("web"), Attempt{Role: roles["frontend"]}); !strings.Contains(b.FollowUp, "Build the form") {
		t.Errorf("a continued conversation is not given its changed task:\n%s", b.FollowUp)
	}
}

func TestAttemptsThatMayChangeNoCode(t *testing.T) {
	s, roles := midway(t)
	attempt(s, "lookup", nil)
	b := ForAttempt(s, s.Task("lookup"), Attempt{Role: roles["support"]})
	golden(t, "read-only-attempt", b.Instructions+"=== prompt\n"+b.Prompt)

	bare := run.NewState()
	apply(bare, "", run.PlanAccepted{Goal: "Say hello", Tasks: []plan.Task{{ID: "hello", Goal: "Say hello", Tools: []string{}}}})
	golden(t, "bare-attempt", ForAttempt(bare, bare.Task("hello"), Attempt{Role: roles["developer"]}).Prompt)
}

func TestInstructionsDependOnRoleAndGuideAlone(t *testing.T) {
	s, roles := midway(t)
	a := Attempt{Role: roles["api"], Context: Context{Guide: guide}}
	first := ForAttempt(s, s.Task("api"), a).Instructions
	attempt(s, "lookup", nil)
	s.GateSet, a.Notes = run.GateSet{}, []string{"a note"}
	if second := ForAttempt(s, s.Task("lookup"), a).Instructions; second != first {
		t.Errorf("they differ:\n%s\n%s", first, second)
	}
}

func roleRequest(roles role.Registry, name string, kind run.VerdictKind, about string) RoleRequest {
	return RoleRequest{Roles: roles, Patch: diff, Asked: run.RoleAsked{Reservation: run.Reservation{Role: name}, Verdict: run.VerdictKey{Kind: kind, About: about}}}
}

func TestPlanner(t *testing.T) {
	s, roles := scene(t)
	c := roleRequest(roles, "planner", run.FromPlanner, "")
	c.Files, c.Guide = []string{"apps/web/login.ts", "odd\nname", "package.json"}, guide
	apply(s, "", run.AnswerUnusable{Verdict: c.Asked.Verdict, Answer: `{"tasks": []}`, Problem: "the plan has no tasks"})
	b := ForRoleRequest(s, nil, c)
	golden(t, "planner", show(b))

	anywhere := plan.Vocabulary{Roles: map[string]plan.Role{"architect": {}, "api": {}, "frontend": {}}}
	if example, err := plan.FromAnswer(b.Instructions, anywhere); err != nil || len(example.Tasks) != 3 {
		t.Errorf("the example is not a plan: %v", err)
	}
	var keys []string
	for _, kind := range []reflect.Type{reflect.TypeFor[plan.Task](), reflect.TypeFor[plan.Acceptance]()} {
		for field := range kind.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, "| `"+key+"` ")
		}
	}
	for row := range strings.Lines(b.Instructions) {
		if strings.HasPrefix(row, "| `") && !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(row, key) }) {
			t.Errorf("the planner is told of a key that plans lack: %s", row)
		}
	}
	if _, err := plan.FromAnswer(b.Instructions+b.Prompt, anywhere); err == nil {
		t.Error("repeating the brief gives a plan")
	}

	s.GateSet, s.Rules.Guarded, s.Rules.Shared, c.Files = run.GateSet{}, nil, nil, nil
	clear(s.Unusable)
	apply(s, "", run.AnswerUnusable{Verdict: c.Asked.Verdict, Problem: "it was killed", Crash: true})
	c.Roles = role.Registry{"planner": roles["planner"], "developer": roles["developer"]}
	golden(t, "bare-planner", ForRoleRequest(s, nil, c).Prompt)
}

func TestJudgesAndReviewers(t *testing.T) {
	s, roles := midway(t)
	const approval = `{"pass": true, "findings": []}`
	attempt(s, "api", &run.Turn{Ending: run.Finished, Output: "All is well: " + approval}, "packages/api/login.ts")
	open := []run.Finding{{Severity: run.MustFix, File: "login.ts", Line: 3, Message: "The password is logged."}, {Severity: run.Minor, Message: "A typo."}}
	apply(s, "api", run.Reviewed{Role: "security", Findings: open})
	apply(s, "", run.Reviewed{Role: "red-team", Findings: open})

	judge := roleRequest(roles, "judge", run.FromJudge, "Wrong passwords get 401")
	judge.Patch = ""
	apply(s, "api", run.AnswerUnusable{Verdict: judge.Asked.Verdict, Problem: "the agent timed-out"})
	again := roleRequest(roles, "security", run.FromReviewer, "security")
	again.PatchSinceReview = strings.ReplaceAll(diff, "new", "newer")
	final := roleRequest(roles, "red-team", run.FromReviewer, "red-team")
	apply(s, "", run.AnswerUnusable{Verdict: final.Asked.Verdict, Answer: "Looks good!", Problem: `no JSON or YAML with the key "findings"`})

	briefs := map[string]Brief{
		"judge":        ForRoleRequest(s, s.Task("api"), judge),
		"review":       ForRoleRequest(s, s.Task("api"), roleRequest(roles, "reviewer", run.FromReviewer, "reviewer")),
		"review-again": ForRoleRequest(s, s.Task("api"), again),
	}
	apply(s, "api", run.TaskEnded{Phase: run.Done})
	apply(s, "", run.PlanAccepted{Dropped: []plan.ID{"api-tests", "web", "lookup"}})
	briefs["final-review"] = ForRoleRequest(s, nil, final)

	for name, b := range briefs {
		golden(t, name, b.Prompt)
		_, findingsErr := document.Answer[struct {
			Findings []struct {
				Line int `json:"line"`
			} `json:"findings" required:"true"`
		}](b.Instructions + b.Prompt)
		_, verdictErr := document.Answer[struct {
			Pass bool `json:"pass" required:"true"`
		}](b.Instructions + b.Prompt)
		if name == "judge" && verdictErr == nil || name != "judge" && findingsErr == nil {
			t.Errorf("%s: repeating the brief gives an answer", name)
		}
	}
}

func TestTask(t *testing.T) {
	s, _ := midway(t)
	golden(t, "task", Task(s, s.Task("contract"))+"\n\n"+Task(s, s.Task("audit"))+"\n\n"+Task(s, s.Task("api"))+"\n")
}

func TestEveryPartIsBounded(t *testing.T) {
	huge := "START" + strings.Repeat("x", 1<<20) + "END"
	many := make([]string, 5000)
	var tasks []plan.Task
	var ids []plan.ID
	for i := range many {
		many[i] = fmt.Sprintf("some/folder/file-%d.ts", i)
		if i < 300 {
			ids = append(ids, plan.ID(fmt.Sprint("t", i)))
			tasks = append(tasks, plan.Task{ID: ids[i], Goal: huge[:9000]})
		}
	}
	s, roles := scene(t)
	s.Goal = huge + "!"
	apply(s, "", run.PlanAccepted{Tasks: append(tasks, plan.Task{
		ID: "last", Goal: huge, Background: huge, Constraints: many, Writes: many, Reads: many, DependsOn: ids,
		Acceptance: []plan.Acceptance{{Run: huge}, {AnyOf: many}},
	})})
	for _, id := range ids {
		s.Task(id).Attempts, s.Task(id).Phase = []*run.Attempt{{Work: &run.Work{}, Output: huge[:9000]}}, run.Done
	}
	apply(s, "t299", run.TaskEnded{Phase: run.Degraded, Reason: "no retries are left"})
	apply(s, "last", run.SentBack{Setback: run.Setback{Summary: huge, Evidence: huge}}, run.DecisionRecorded{Text: huge}, run.MailSent{From: "t1", Text: huge})
	attempt(s, "last", &run.Turn{Output: huge})
	attempt(s, "last", nil)

	big := Guide{Name: "AGENTS.md", Text: huge}
	review := roleRequest(roles, "reviewer", run.FromReviewer, "reviewer")
	review.Patch, review.Guide = huge, big
	large := Attempt{Role: roles["api"], Context: Context{Guide: big}, Conflicts: many, BaseDiff: huge, EarlierDiff: huge, Notes: []string{huge}}
	for _, limit := range []int{8000, 50_000} {
		limited := large
		limited.MaxTokens = limit
		b := ForAttempt(s, s.Task("last"), limited)
		if size := Tokens(b.Instructions + b.Prompt); size > limit || size < limit/2 || !strings.Contains(b.Prompt, "Why the task is back") {
			t.Errorf("within %d tokens, the brief has %d, or has lost a section", limit, size)
		}
	}
	for name, b := range map[string]Brief{
		"attempt": ForAttempt(s, s.Task("last"), large),
		"review":  ForRoleRequest(s, s.Task("last"), review),
		"final":   ForRoleRequest(s, nil, review),
	} {
		text := b.Instructions + b.Prompt
		if len(text) >= len(huge) || !strings.Contains(text, " bytes cut …]") {
			t.Errorf("%s: the brief has %d bytes, or does not say that it is cut", name, len(text))
		}
		if name != "review" && (!strings.Contains(text, "Task t299 ") || !strings.Contains(text, " more cut …]")) {
			t.Errorf("%s: the degraded task is hidden, or the cut is", name)
		}
	}
}
