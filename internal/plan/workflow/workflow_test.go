package workflow

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

func load(t *testing.T, own string) (plan.Vocabulary, error) {
	roles, err := role.New(config.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	checkout := fstest.MapFS{}
	if own != "" {
		checkout[Dir+"/own.yaml"] = &fstest.MapFile{Data: []byte(own)}
	}
	v := run.Rules{Roles: roles.Rules()}.Vocabulary()
	v.Workflows, err = Load(checkout, v)
	return v, err
}

func TestEveryBuiltInWorkflowCompiles(t *testing.T) {
	v, _ := load(t, "")
	names := slices.Sorted(maps.Keys(v.Workflows))
	if !slices.Equal(names, []string{"bugfix", "feature", "migration", "phased", "refactor"}) {
		t.Fatalf("got %v", names)
	}
	for _, name := range names {
		p, err := plan.FromWorkflow(name, "Add login\nWith details", v)
		if err != nil || !strings.HasSuffix(p.Tasks[0].Goal, ": Add login") {
			t.Errorf("%s: %v, %+v", name, err, p)
		}
	}
}

func TestPlanFillsInOmitsAndAddsSteps(t *testing.T) {
	v, _ := load(t, "")
	p, err := plan.Parse("plan.yaml", []byte(`{goal: Add it, workflow: phased, omit: [integrate], tasks: [
		{id: ui, writes: web, retries: 0}, {id: docs, goal: Document it, dependsOn: accept}]}`), v)
	if err != nil {
		t.Fatal(err)
	}
	ui, tests, docs := p.Tasks[0], p.Tasks[2], p.Tasks[4]
	if ui.Role != "ui" || ui.Writes[0] != "web" || ui.Retries != 0 || !slices.Equal(tests.DependsOn, []plan.ID{"logic", "ui"}) || docs.ID != "docs" {
		t.Errorf("got %s", p.YAML())
	}
	if step := v.Workflows["phased"].Steps[3]; step.DependsOn[0] != "integrate" {
		t.Errorf("the workflow itself changed: %+v", step)
	}
}

func TestConditionsOnAnOmittedStepAreEvaluatedAtOnce(t *testing.T) {
	v, _ := load(t, "")
	p, err := plan.Parse("plan.yaml", []byte(`{goal: It crashes, workflow: bugfix, omit: [reproduce], tasks: []}`), v)
	if err != nil || len(p.Tasks) != 1 || p.Tasks[0].ID != "fix" || p.Tasks[0].When != nil {
		t.Errorf("got %v, %s", err, p.YAML())
	}
}

func TestMistakesAreRefusedByLine(t *testing.T) {
	for steps, want := range map[string]string{
		`{id: b, goal: b, role: tset}`:                                `own.yaml:4: task "b": unknown role "tset" (did you mean "test"?)`,
		`{id: b, goal: b, when: {task: a, is: done}}`:                 `add that to "dependsOn"`,
		`{id: b, goal: b, dependsOn: a, when: {task: a}}`:             `takes a task with "is" or "says"`,
		`{id: b, goal: b, dependsOn: a, when: {task: a, is: failed}}`: `unknown outcome "failed"`,
	} {
		if _, err := load(t, "description: d\nsteps:\n- {id: a, goal: a}\n- "+steps); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	v, _ := load(t, "")
	if _, err := plan.FromWorkflow("bugfx", "goal", v); err == nil || !strings.Contains(err.Error(), `did you mean "bugfix"`) {
		t.Errorf("got %v", err)
	}
}
