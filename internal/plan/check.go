package plan

import (
	"fmt"

	"github.com/symphony/symphony/internal/document"
)

// A checker gathers the problems of a list of tasks.
type checker struct {
	vocabulary Vocabulary
	tasks      []Task
	firstNew   int // the tasks before it have passed already
	list       document.Position
	place      func(task int) document.Position
	problems   document.Problems
}

func (c *checker) check() error {
	switch {
	case len(c.tasks) == 0:
		return c.list.Errorf("the plan has no tasks; give it at least one, with an id and a goal")
	case len(c.tasks) > MaxTasks:
		return c.list.Errorf("the plan has %d tasks, and the limit is %d; split it into several runs", len(c.tasks), MaxTasks)
	}
	index := indexByID(c.tasks)
	ids := make([]string, len(c.tasks))
	for i, t := range c.tasks {
		ids[i] = string(t.ID)
	}
	for i := c.firstNew; i < len(c.tasks); i++ {
		t := c.task(i)
		t.checkFields()
		t.checkRole(c.vocabulary)
		for j, id := range t.DependsOn {
			if _, ok := index[id]; !ok {
				t.refuse(t.at.At("dependsOn").Item(j), "unknown dependency %.60q%s", id, c.problems.Suggest(string(id), ids))
			}
		}
	}
	if c.checkUnique() {
		c.checkCycles(index)
	}
	return c.problems.Err()
}

func (c *checker) checkUnique() (ok bool) {
	ok = true
	first := map[string]int{}
	for i, t := range c.tasks {
		j, taken := first[t.ID.onDisk()]
		switch {
		case !taken || t.ID == "":
			first[t.ID.onDisk()] = i
		case c.tasks[j].ID == t.ID:
			ok = false
			c.task(i).refuse(c.place(i).At("id"), "the id is repeated; give each task its own")
		default:
			c.task(i).refuse(c.place(i).At("id"), "the id differs from %.60q only in case or encoding, which some disks ignore; rename one", c.tasks[j].ID)
		}
	}
	return ok
}

// A subject is one task under check.
type subject struct {
	Task
	number   int
	at       document.Position
	problems *document.Problems
}

func (c *checker) task(i int) subject {
	return subject{c.tasks[i], i + 1, c.place(i), &c.problems}
}

func (t subject) refuse(at document.Position, format string, args ...any) {
	name := fmt.Sprintf("%.60q", t.ID)
	if t.ID == "" {
		name = fmt.Sprint("number ", t.number)
	}
	t.problems.Addf(at, "task %s: %s", name, fmt.Sprintf(format, args...))
}
