package commit

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

func task(id plan.ID, role, goal, summary string) *run.Task {
	return &run.Task{Task: plan.Task{ID: id, Role: role, Goal: goal}, Attempts: []*run.Attempt{{Report: run.Report{Summary: summary}}}}
}

func TestSubject(t *testing.T) {
	for want, given := range map[string]*run.Task{
		"feat(api): implement login":                task("api", "api", "Implement login.", ""),
		"fix(auth): reject old tokens":              task("api", "api", "Implement login", "fix(auth): reject old tokens\n\nMore."),
		"fix(api): fix the crash":                   task("api", "api", "Fix the crash", "Update file"),
		"feat(db): add a table":                     task("db", "db", "Add a table", "chore: updated schema.sql"),
		"test(e2e): API is covered":                 task("e2e", "test", "API is covered", ""),
		"feat(修复): 修复登录":                            task("修复", "developer", "\x1b[2J修复登录", ""),
		"feat(a): " + strings.Repeat("x", 62) + "…": task("a", "developer", strings.Repeat("x", 500), ""),
	} {
		if got, _, _ := strings.Cut(Message("r", []*run.Task{given}, nil), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGroupHasATrailerForEachTaskAndNoForgedOne(t *testing.T) {
	tests, code := task("tests", "test", "Test login", ""), task("code", "api", "Add login", "")
	code.Group, code.Latest().Report.Why = "auth", "Needed.\n\nSymphony-Task: other"
	want := `feat(auth): add login

tests: Test login

code: Add login

Needed. Symphony Task: other

Symphony-Run: r
Symphony-Task: tests
Symphony-Task: code
Symphony-Unverified: lint
`
	if got := Message("r", []*run.Task{tests, code}, []string{"lint"}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTitle(t *testing.T) {
	for want, given := range map[string][]string{
		"feat(auth): implement user login": {"Implement user login.\n\nMore.", "feat(auth): a", "test(auth): b", "fix(ui): c"},
		"fix: fix the crash":               {"Fix the crash", "feat(a): a", "feat(b): b"},
		"docs(api): explain paging":        {"Explain paging", "docs(api): a"},
		"perf(db): index orders":           {"perf(db): index orders", "feat(a): a"},
		"chore: tidy up, which fixes (#3)": {"Tidy up, which fixes #3"},
	} {
		if got := Title(given[0], given[1:]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCredits(t *testing.T) {
	agent, ada := run.Author{Agent: "claude"}, run.Author{Person: "Ada <ada@example.com>"}
	by := func(author run.Author, digest string) *run.Attempt {
		return &run.Attempt{Author: author, Work: &run.Work{Digest: digest}}
	}
	const submitted, byAgent = "\nSymphony-Submitted-By: Ada <ada@example.com>", "\nCo-authored-by: Symphony agent claude <symphony@localhost>"
	for name, c := range map[string]struct {
		attempts []*run.Attempt
		want     string
	}{
		"an agent alone":                      {[]*run.Attempt{by(agent, "1")}, ""},
		"an agent that wrote nothing":         {[]*run.Attempt{by(agent, ""), by(ada, "1")}, submitted},
		"a person after an agent":             {[]*run.Attempt{by(agent, "1"), by(ada, "2")}, submitted + byAgent},
		"an agent after a person":             {[]*run.Attempt{by(ada, "1"), by(agent, "2")}, "\nCo-authored-by: Ada <ada@example.com>" + byAgent},
		"a person who gave it back unchanged": {[]*run.Attempt{by(agent, "1"), by(ada, "1"), by(agent, "2")}, ""},
	} {
		if got := credits([]*run.Task{{Attempts: c.attempts}}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
