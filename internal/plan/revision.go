package plan

import (
	"reflect"
	"slices"

	"github.com/symphony/symphony/internal/document"
)

// Current holds the tasks of a plan that is being carried out.
type Current struct {
	// Fixed are the tasks that no revision changes, such as those that are finished.
	Fixed []Task
	Open  []Task
	// Dropped are the tasks that the plan had before. Other tasks may still name them as dependencies.
	Dropped []ID
}

// Revision is a planner's answer about a plan that is being carried out.
type Revision struct {
	// Tasks of the Plan are those that the answer names, apart from the fixed tasks. Omit lists the tasks
	// that the answer drops by name.
	Plan
	// Rewritten lists the fixed tasks to which the answer gives another goal, in vain.
	Rewritten []ID
}

// FromRevision is [FromAnswer] for a plan that is being carried out. The answer may depend on a current task
// without repeating it, and a task that has only an id stands for the current task with that id.
func FromRevision(text string, current Current, v Vocabulary) (Revision, error) {
	var p Plan
	at, err := document.ReadAnswer(text, &p)
	if err != nil {
		return Revision{}, err
	}
	list, positions := at.At("tasks"), map[ID]document.Position{}
	if p.Workflow != "" {
		if p, err = p.validated(at, v); err != nil {
			return Revision{}, err
		}
	} else {
		for i, t := range p.Tasks {
			if positions[t.ID] = list.Item(i); !t.hasOnlyID() {
				p.Tasks[i] = t.withDefaults(list.Item(i))
			}
		}
	}
	revision, written := current.resolve(p)

	// The current tasks come first, and only their ids count here: the caller validates the whole graph.
	var all []Task
	known, writtenAt := current.ids(), indexByID(written)
	for _, id := range known {
		if _, isWritten := writtenAt[id]; !isWritten {
			all = append(all, Task{ID: id})
		}
	}
	firstNew := len(all)
	all = append(all, written...)
	position := func(i int) document.Position {
		if written, ok := positions[all[i].ID]; ok {
			return written
		}
		return list
	}
	tasksValidator := validator{vocabulary: v, tasks: all, firstNew: firstNew, list: list, position: position}
	for i, id := range revision.Omit {
		if !slices.Contains(known, id) {
			tasksValidator.problems.Addf(at.At("omit").Item(i), `"omit" names %.60q, which is no task of the current plan`, id)
		}
	}
	return revision, tasksValidator.validate()
}

func (c Current) ids() (all []ID) {
	for _, t := range slices.Concat(c.Fixed, c.Open) {
		all = append(all, t.ID)
	}
	return append(all, c.Dropped...)
}

// resolve returns the revision that a plan stands for, and those of its tasks that are written out.
func (c Current) resolve(p Plan) (revision Revision, written []Task) {
	revision.Assessment, revision.Omit = p.Assessment, p.Omit
	fixed, open := indexByID(c.Fixed), indexByID(c.Open)
	for _, t := range p.Tasks {
		if i, isFixed := fixed[t.ID]; isFixed {
			if t.Goal != "" && t.Goal != c.Fixed[i].Goal {
				revision.Rewritten = append(revision.Rewritten, t.ID)
			}
		} else if i, isOpen := open[t.ID]; isOpen && t.hasOnlyID() {
			revision.Tasks = append(revision.Tasks, c.Open[i])
		} else {
			revision.Tasks, written = append(revision.Tasks, t), append(written, t)
		}
	}
	return revision, written
}

func (t Task) hasOnlyID() bool { return reflect.DeepEqual(t, Task{ID: t.ID}) }
