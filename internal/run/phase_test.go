package run

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/plan"
)

func TestOnlySetPhaseAssignsAPhase(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	var assignedIn []string
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if assignment, ok := node.(*ast.AssignStmt); ok && slices.ContainsFunc(assignment.Lhs, selectsPhase) {
				assignedIn = append(assignedIn, name)
			}
		}
	}
	if !slices.Equal(assignedIn, []string{"phase.go"}) {
		t.Errorf("a phase is assigned in %v: use setPhase", assignedIn)
	}
}

func selectsPhase(e ast.Expr) bool {
	selector, ok := e.(*ast.SelectorExpr)
	return ok && selector.Sel.Name == "Phase"
}

func TestAForbiddenTransitionIsReplayedButNeverDecided(t *testing.T) {
	withPendingTask := func() *State {
		s := NewState()
		s.Apply(Event{Seq: 1, Body: PlanAccepted{Tasks: []plan.Task{{ID: "api"}}}})
		return s
	}
	forbidden := TaskEnded{Phase: Done}

	replayed := withPendingTask()
	if replayed.Apply(Event{Seq: 2, Task: "api", Body: forbidden}); replayed.Task("api").Phase != Done {
		t.Errorf("replay left the task %s", replayed.Task("api").Phase)
	}
	(&decider{State: replayed}).emit("", Notice{Text: "The run can go on."})

	defer func() {
		if got, want := fmt.Sprint(recover()), "event task.ended: task api cannot go from pending to done"; got != want {
			t.Errorf("got the panic %q, want %q", got, want)
		}
	}()
	(&decider{State: withPendingTask()}).emit("api", forbidden)
}
