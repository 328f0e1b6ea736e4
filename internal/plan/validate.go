package plan

import (
	"fmt"

	"github.com/symphony/symphony/internal/document"
)

// A validator collects the problems of a list of tasks.
type validator struct {
	vocabulary Vocabulary
	tasks      []Task
	firstNew   int // the tasks before this index are already valid
	list       document.Position
	position   func(task int) document.Position
	problems   document.Problems
}

func (v *validator) validate() error {
	switch {
	case len(v.tasks) == 0:
		return v.list.Errorf("the plan has no tasks; give it at least one, with an id and a goal")
	case len(v.tasks) > MaxTasks:
		return v.list.Errorf("the plan has %d tasks, and the limit is %d; split it into several runs", len(v.tasks), MaxTasks)
	}
	index := indexByID(v.tasks)
	ids := make([]string, len(v.tasks))
	for i, t := range v.tasks {
		ids[i] = string(t.ID)
	}
	for i := v.firstNew; i < len(v.tasks); i++ {
		t := v.task(i)
		t.validateFields()
		t.validateRole(v.vocabulary)
		for j, id := range t.DependsOn {
			if _, ok := index[id]; !ok {
				t.reject(t.at.At("dependsOn").Item(j), "unknown dependency %.60q%s", id, v.problems.Suggest(string(id), ids))
			}
		}
	}
	if v.validateUniqueIDs() {
		v.validateNoCycles(index)
	}
	return v.problems.Err()
}

func (v *validator) validateUniqueIDs() (ok bool) {
	ok = true
	first := map[string]int{}
	for i, t := range v.tasks {
		j, taken := first[t.ID.onDisk()]
		switch {
		case !taken || t.ID == "":
			first[t.ID.onDisk()] = i
		case v.tasks[j].ID == t.ID:
			ok = false
			v.task(i).reject(v.position(i).At("id"), "the id is repeated; give each task its own")
		default:
			v.task(i).reject(v.position(i).At("id"), "the id differs from %.60q only in case or encoding, which some disks ignore; rename one", v.tasks[j].ID)
		}
	}
	return ok
}

// A taskValidator validates one task, and names it in each problem.
type taskValidator struct {
	Task
	number   int
	at       document.Position
	problems *document.Problems
}

func (v *validator) task(i int) taskValidator {
	return taskValidator{v.tasks[i], i + 1, v.position(i), &v.problems}
}

func (t taskValidator) reject(at document.Position, format string, args ...any) {
	name := fmt.Sprintf("%.60q", t.ID)
	if t.ID == "" {
		name = fmt.Sprint("number ", t.number)
	}
	t.problems.Addf(at, "task %s: %s", name, fmt.Sprintf(format, args...))
}
