package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An edge leads from a task to a task that it depends on. Both are indexes into the plan's tasks.
type edge struct{ from, to int }

// validateNoCycles rejects tasks that wait for each other to start, and groups that wait for each other to
// land.
func (v *validator) validateNoCycles(index map[ID]int) {
	var edges []edge
	for i, t := range v.tasks {
		for _, id := range t.DependsOn {
			if j, ok := index[id]; ok {
				edges = append(edges, edge{i, j})
			}
		}
	}
	if cycle := findCycle(len(v.tasks), edges, func(task int) int { return task }); cycle != nil {
		v.rejectCycle(cycle, "dependency cycle %s, where each depends on the next; remove one of these dependencies. If they need each other's interfaces, "+
			"add a contract task for the architect that defines those, and let them depend on it instead")
		return
	}

	// A group lands as a whole, so it is one node. The index of its last member identifies the node.
	groups := map[string]int{}
	for i, t := range v.tasks {
		groups[t.Group] = i
	}
	node := func(task int) int {
		if group := v.tasks[task].Group; group != "" {
			return groups[group]
		}
		return task
	}
	edges = slices.DeleteFunc(edges, func(e edge) bool { return node(e.from) == node(e.to) })
	if cycle := findCycle(len(v.tasks), edges, node); cycle != nil {
		v.rejectCycle(cycle, "cycle %s can never land, since each depends on the next and a group lands as one; put them all in one group, or split the group")
	}
}

// rejectCycle reports a cycle, starting at the task that comes last in the plan.
func (v *validator) rejectCycle(cycle []edge, format string) {
	first := slices.Index(cycle, slices.MaxFunc(cycle, func(a, b edge) int { return cmp.Compare(a.from, b.from) }))
	cycle = slices.Concat(cycle[first:], cycle[:first])

	t := v.task(cycle[0].from)
	steps := []string{fmt.Sprintf("%.60q", t.ID)}
	for i, e := range cycle {
		step := fmt.Sprintf("%.60q", v.tasks[e.to].ID)
		if next := cycle[(i+1)%len(cycle)].from; next != e.to {
			step += fmt.Sprintf(" (in group %.60q with %.60q)", v.tasks[next].Group, v.tasks[next].ID)
		}
		steps = append(steps, step)
	}
	if shown := 10; len(steps) > 3*shown {
		steps = slices.Replace(steps, shown, len(steps)-shown, fmt.Sprintf("%d more", len(steps)-2*shown))
	}
	at := t.at.At("dependsOn").Item(slices.Index(t.DependsOn, v.tasks[cycle[0].to].ID))
	t.reject(at, format, strings.Join(steps, " → "))
}

// findCycle returns the edges of one cycle, or nil if there is none. node maps each task to its node in the
// graph.
func findCycle(size int, edges []edge, node func(task int) int) []edge {
	leaving := make([][]edge, size)
	for _, e := range edges {
		leaving[node(e.from)] = append(leaving[node(e.from)], e)
	}
	entered, left := make([]bool, size), make([]bool, size)
	var path []edge
	var visit func(n int) []edge
	visit = func(n int) []edge {
		if left[n] {
			return nil
		}
		if entered[n] {
			return path[slices.IndexFunc(path, func(e edge) bool { return node(e.from) == n }):]
		}
		entered[n] = true
		for _, e := range leaving[n] {
			path = append(path, e)
			if cycle := visit(node(e.to)); cycle != nil {
				return cycle
			}
			path = path[:len(path)-1]
		}
		left[n] = true
		return nil
	}
	for n := range size {
		if cycle := visit(n); cycle != nil {
			return cycle
		}
	}
	return nil
}
