package plan

import (
	"cmp"
	"slices"
	"time"
)

// ExpectedDuration returns the task's estimate, or [DefaultEstimate] if it has none.
func (t Task) ExpectedDuration() time.Duration {
	return cmp.Or(time.Duration(t.Estimate), DefaultEstimate)
}

// Order returns the tasks in their given order, except that each dependency moves up to come before the
// first task that needs it.
//
// Order, [ChainLengths] and [LongestChain] ignore dependencies that are not among the tasks, so they also
// work on the unfinished part of a plan.
func Order(tasks []Task) []Task {
	index := indexByID(tasks)
	ordered := make([]Task, 0, len(tasks))
	seen := make([]bool, len(tasks))
	var visit func(i int)
	visit = func(i int) {
		if seen[i] {
			return
		}
		seen[i] = true
		for _, id := range tasks[i].DependsOn {
			if j, ok := index[id]; ok {
				visit(j)
			}
		}
		ordered = append(ordered, tasks[i])
	}
	for i := range tasks {
		visit(i)
	}
	return ordered
}

// ChainLengths returns, for each task, the duration of the longest chain of dependent tasks that starts with
// it. The duration includes the task's own.
func ChainLengths(tasks []Task, duration func(Task) time.Duration) map[ID]time.Duration {
	length, _ := chains(Order(tasks), duration)
	return length
}

// LongestChain returns the critical path, first task to last: the chain of dependent tasks that takes
// longest. Ties go to the task that [Order] puts first.
func LongestChain(tasks []Task, duration func(Task) time.Duration) []ID {
	if len(tasks) == 0 {
		return nil
	}
	ordered := Order(tasks)
	length, next := chains(ordered, duration)
	first := slices.MaxFunc(ordered, func(a, b Task) int { return cmp.Compare(length[a.ID], length[b.ID]) })
	var chain []ID
	for id, ok := first.ID, true; ok; id, ok = next[id] {
		chain = append(chain, id)
	}
	return chain
}

// chains returns, for each task, the length of the longest chain from it and
// the next task on that chain.
func chains(ordered []Task, duration func(Task) time.Duration) (length map[ID]time.Duration, next map[ID]ID) {
	length, next = make(map[ID]time.Duration, len(ordered)), map[ID]ID{}
	for _, t := range slices.Backward(ordered) {
		length[t.ID] = duration(t)
		if after, ok := next[t.ID]; ok {
			length[t.ID] += length[after]
		}
		for _, id := range t.DependsOn {
			_, visited := length[id] // true only in a cycle
			if best, ok := next[id]; !visited && (!ok || length[t.ID] >= length[best]) {
				next[id] = t.ID
			}
		}
	}
	return length, next
}

func indexByID(tasks []Task) map[ID]int {
	index := make(map[ID]int, len(tasks))
	for i, t := range tasks {
		index[t.ID] = i
	}
	return index
}
