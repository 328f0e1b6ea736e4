package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An edge says that one task depends on another. Both are positions in the plan.
type edge struct{ from, to int }

// checkCycles refuses tasks that wait for each other, whether to start or,
// through their groups, to land.
func (c *checker) checkCycles(index map[ID]int) {
	var edges []edge
	for i, t := range c.tasks {
		for _, id := range t.DependsOn {
			if j, ok := index[id]; ok {
				edges = append(edges, edge{i, j})
			}
		}
	}
	if cycle := findCycle(len(c.tasks), edges, func(task int) int { return task }); cycle != nil {
		c.refuseCycle(cycle, "dependency cycle %s, where each depends on the next; remove one of these dependencies. If they need each other's interfaces, "+
			"add a contract task for the architect that defines those, and let them depend on it instead")
		return
	}

	// A group lands at once, so it is one node, known by its last member.
	groups := map[string]int{}
	for i, t := range c.tasks {
		groups[t.Group] = i
	}
	node := func(task int) int {
		if group := c.tasks[task].Group; group != "" {
			return groups[group]
		}
		return task
	}
	edges = slices.DeleteFunc(edges, func(e edge) bool { return node(e.from) == node(e.to) })
	if cycle := findCycle(len(c.tasks), edges, node); cycle != nil {
		c.refuseCycle(cycle, "cycle %s can never land, since each depends on the next and a group lands as one; put them all in one group, or split the group")
	}
}

// refuseCycle tells the cycle from its task that was written last.
func (c *checker) refuseCycle(cycle []edge, format string) {
	first := slices.Index(cycle, slices.MaxFunc(cycle, func(a, b edge) int { return cmp.Compare(a.from, b.from) }))
	cycle = slices.Concat(cycle[first:], cycle[:first])

	t := c.task(cycle[0].from)
	steps := []string{fmt.Sprintf("%.60q", t.ID)}
	for i, e := range cycle {
		step := fmt.Sprintf("%.60q", c.tasks[e.to].ID)
		if next := cycle[(i+1)%len(cycle)].from; next != e.to {
			step += fmt.Sprintf(" (in group %.60q with %.60q)", c.tasks[next].Group, c.tasks[next].ID)
		}
		steps = append(steps, step)
	}
	if shown := 10; len(steps) > 3*shown {
		steps = slices.Replace(steps, shown, len(steps)-shown, fmt.Sprintf("%d more", len(steps)-2*shown))
	}
	at := t.at.At("dependsOn").Item(slices.Index(t.DependsOn, c.tasks[cycle[0].to].ID))
	t.refuse(at, format, strings.Join(steps, " → "))
}

// findCycle returns the edges of one cycle among the nodes that tasks belong
// to, or nil.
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
