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
// task's estimate, and then writes one function that calls those of its dependencies.
type job struct {
	// tasks come after their dependencies.
	tasks  []plan.Task
	agents int
	// gate is how long the one gate takes, and review how long each review takes. Zero means that there is none.
	gate, review  time.Duration
	parallelGates int
	// failing tasks fail the gate at their first attempt, because of the fault.
	failing []plan.ID
	fault   fault
	// tree is a folder whose files the repository starts with.
	tree string
	// warm has the job done once before it is measured.
	warm bool
	// watched has memory and processor time sampled, which itself takes some.
	watched bool
}

// fault is the part of a function that a repair has to change. scripts/agent knows these words.
type fault string

const (
	noFault     fault = "none"
	inBody      fault = "body"
	inSignature fault = "signature"
)

func fileOf(id plan.ID) string { return "work/" + string(id) + ".py" }

func task(id plan.ID, sleep time.Duration, dependsOn ...plan.ID) plan.Task {
	return plan.Task{
		ID: id, Goal: "Write " + fileOf(id), Writes: []string{fileOf(id)},
		DependsOn: dependsOn, Estimate: document.Duration(sleep), Retries: plan.DefaultRetries,
	}
}

func sleepOf(t plan.Task) time.Duration { return time.Duration(t.Estimate) }

// loginJob takes 21 s in sum, and 11 s along its longest chain.
func loginJob() job {
	const s = time.Second
	return job{agents: 5, tasks: []plan.Task{
		task("contract", 2*s),
		task("db", 2*s, "contract"),
		task("api", 4*s, "contract"),
		task("web", 6*s, "contract"),
		task("db_tests", 4*s, "db"),
		task("e2e", 2*s, "db", "api", "web"),
		task("review", 1*s, "db_tests", "e2e"),
	}}
}

// chainsJob takes 50 s in sum, and 14 s along its longest chain.
func chainsJob() job {
	const s = time.Second
	return job{agents: 5, tasks: slices.Concat(
		chain("a", s, 1, 4, 2, 3, 2), chain("b", s, 4, 1, 3, 2, 4), chain("c", s, 2, 3, 1, 4, 1), chain("d", s, 3, 2, 4, 1, 3))}
}

// failingJob is chainsJob, in which one first attempt in five fails the gate. Each chain has one such task, and so
// has each position that has a dependant: the first chain's fourth task, the second chain's third, and so on.
// The other diagonal would pick only the shortest tasks.
func failingJob(f fault) job {
	j := chainsJob()
	j.failing, j.fault = []plan.ID{"a4", "b3", "c2", "d1"}, f
	return j
}

func chainJob(n int, sleep time.Duration) job {
	return job{agents: 5, tasks: chain("t", sleep, slices.Repeat([]time.Duration{1}, n)...)}
}

func burstJob(failing ...plan.ID) job {
	return job{tasks: independent(16, 2*time.Second), agents: 16, gate: 2 * time.Second, parallelGates: 17, failing: failing, fault: inBody}
}

// verified returns the job with the reviews and the gate that stand for a real project's.
func (j job) verified() job {
	j.review, j.gate, j.parallelGates = time.Second, 2*time.Second, 4
	return j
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

// limit is the least time that the job can take: the agents' longest chain, and one run of the gate.
func (j job) limit() time.Duration {
	return slices.Max(slices.Collect(maps.Values(plan.ChainLengths(j.tasks, sleepOf)))) + j.gate
}

// followsFailure reports whether a task depends on a failing task, directly or through others.
func (j job) followsFailure(id plan.ID) bool {
	return slices.ContainsFunc(j.task(id).DependsOn, func(before plan.ID) bool {
		return slices.Contains(j.failing, before) || j.followsFailure(before)
	})
}

func (j job) task(id plan.ID) plan.Task {
	return j.tasks[slices.IndexFunc(j.tasks, func(t plan.Task) bool { return t.ID == id })]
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
