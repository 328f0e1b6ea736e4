package plan

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/document"
)

// Parse reads and checks the contents of a plan file, YAML or JSON.
func Parse(name string, data []byte, v Vocabulary) (Plan, error) {
	var p Plan
	at, err := document.Read(name, data, &p)
	if err != nil {
		return Plan{}, err
	}
	return p.checked(at, v)
}

// FromAnswer reads and checks the plan in a planner's answer. Its error is fit
// to quote back to the planner.
func FromAnswer(text string, v Vocabulary) (Plan, error) {
	var p Plan
	at, err := document.ReadAnswer(text, &p)
	if err != nil {
		return Plan{}, err
	}
	return p.checked(at, v)
}

// ParseTask reads one task and checks it as an addition to the existing ones.
// Those are not held to v again, since roles may have changed under them.
func ParseTask(data []byte, existing []Task, v Vocabulary) (Task, error) {
	var t Task
	at, err := document.Read("task", data, &t)
	if err != nil {
		return Task{}, err
	}
	t = t.withDefaults(at)
	c := checker{
		vocabulary: v,
		tasks:      slices.Concat(existing, []Task{t}),
		firstNew:   len(existing),
		place:      func(int) document.Position { return at },
	}
	if err := c.check(); err != nil {
		return Task{}, err
	}
	return t, nil
}

// Validate holds tasks that were built in code to the rules of a written plan.
// An empty Role or OnFailure stands for the default.
func Validate(tasks []Task, v Vocabulary) error { return checkAt(document.Position{}, tasks, v) }

// YAML returns the plan in a form that [Parse] reads back.
func (p Plan) YAML() []byte {
	data, err := document.YAML(p)
	if err != nil {
		panic(err) // A plan holds only text, numbers and lists.
	}
	return data
}

func (p Plan) checked(at document.Position, v Vocabulary) (Plan, error) {
	list := at.At("tasks")
	for i, t := range p.Tasks {
		p.Tasks[i] = t.withDefaults(list.Item(i))
	}
	if p.Workflow != "" {
		return p.compiled(at, v)
	}
	if len(p.Omit) > 0 {
		return Plan{}, at.At("omit").Errorf(`"omit" leaves out steps of a workflow, and the plan names none`)
	}
	if err := checkAt(list, p.Tasks, v); err != nil {
		return Plan{}, err
	}
	return p, nil
}

func checkAt(list document.Position, tasks []Task, v Vocabulary) error {
	c := checker{vocabulary: v, tasks: tasks, list: list, place: list.Item}
	return c.check()
}

func (t Task) withDefaults(written document.Position) Task {
	t.Role = cmp.Or(t.Role, DefaultRole)
	t.OnFailure = cmp.Or(t.OnFailure, Escalate)
	if !written.Has("retries") {
		t.Retries = DefaultRetries
	}
	return t
}
