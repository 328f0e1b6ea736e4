package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// job is work that any contender can be given. A task's agent sleeps for the
// task's estimate, and then writes one file.
type job struct {
	// tasks come after their dependencies.
	tasks  []plan.Task
	agents int
	// gate is how long the one gate takes. Zero means that there is none.
	gate          time.Duration
	parallelGates int
	// failing tasks fail the gate at their first attempt.
	failing []plan.ID
	// tree is a folder whose files the repository starts with.
	tree string
	// warm has the job done once before it is measured.
	warm bool
	// watched has memory and processor time sampled, which itself takes some.
	watched bool
}

func task(id plan.ID, sleep time.Duration, dependsOn ...plan.ID) plan.Task {
	return plan.Task{
		ID: id, Goal: "Write work/" + string(id), Writes: []string{"work/" + string(id)},
		DependsOn: dependsOn, Estimate: document.Duration(sleep), Retries: plan.DefaultRetries,
	}
}

func sleepOf(t plan.Task) time.Duration { return time.Duration(t.Estimate) }

// loginJob takes 21 s in sum, and 11 s along its longest chain.
func loginJob(gate time.Duration) job {
	const s = time.Second
	return job{agents: 5, gate: gate, tasks: []plan.Task{
		task("contract", 2*s),
		task("db", 2*s, "contract"),
		task("api", 4*s, "contract"),
		task("web", 6*s, "contract"),
		task("db-tests", 4*s, "db"),
		task("e2e", 2*s, "db", "api", "web"),
		task("review", 1*s, "db-tests", "e2e"),
	}}
}

// chain returns tasks that each depend on the one before.
func chain(name string, unit time.Duration, lengths ...time.Duration) (tasks []plan.Task) {
	var before []plan.ID
	for i, length := range lengths {
		id := plan.ID(fmt.Sprint(name, i+1))
		tasks, before = append(tasks, task(id, length*unit, before...)), []plan.ID{id}
	}
	return tasks
}

func independent(n int, sleep time.Duration) (tasks []plan.Task) {
	for i := range n {
		tasks = append(tasks, task(plan.ID(fmt.Sprint("t", i+1)), sleep))
	}
	return tasks
}

// longestChain is the least time that the job can take, with a gate after each task.
func (j job) longestChain() time.Duration {
	remaining := plan.ChainLengths(j.tasks, func(t plan.Task) time.Duration { return sleepOf(t) + j.gate })
	return slices.Max(slices.Collect(maps.Values(remaining)))
}

// inWaves returns the tasks, each made to wait for the whole level before its own.
func inWaves(tasks []plan.Task) []plan.Task {
	tasks = slices.Clone(tasks)
	level, waves := map[plan.ID]int{}, map[int][]plan.ID{}
	for _, t := range tasks {
		for _, id := range t.DependsOn {
			level[t.ID] = max(level[t.ID], level[id]+1)
		}
		waves[level[t.ID]] = append(waves[level[t.ID]], t.ID)
	}
	for i, t := range tasks {
		tasks[i].DependsOn = waves[level[t.ID]-1]
	}
	return tasks
}

// simulate returns how long some agents would take if nothing but their work
// took time. As in Symphony, the longest remaining chain goes first.
func simulate(tasks []plan.Task, agents int) (now time.Duration) {
	remaining := plan.ChainLengths(tasks, sleepOf)
	pending := slices.SortedStableFunc(slices.Values(tasks), func(a, b plan.Task) int { return int(remaining[b.ID] - remaining[a.ID]) })
	ends := map[plan.ID]time.Duration{}
	unfinished := func(id plan.ID) bool {
		end, started := ends[id]
		return !started || end > now
	}
	var working []time.Duration
	for len(pending)+len(working) > 0 {
		next := slices.IndexFunc(pending, func(t plan.Task) bool { return !slices.ContainsFunc(t.DependsOn, unfinished) })
		if next >= 0 && len(working) < agents {
			t := pending[next]
			ends[t.ID] = now + sleepOf(t)
			pending, working = slices.Delete(pending, next, next+1), append(working, ends[t.ID])
			continue
		}
		now = slices.Min(working)
		working = slices.DeleteFunc(working, func(end time.Duration) bool { return end == now })
	}
	return now
}
