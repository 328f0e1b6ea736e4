package plan_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// graph draws tasks in any order, with cycles only if they are allowed.
func graph(t *rapid.T, cycles bool) []plan.Task {
	tasks := make([]plan.Task, rapid.IntRange(1, 7).Draw(t, "size"))
	id := func(i int) plan.ID { return plan.ID(fmt.Sprint("t", i)) }
	for i := range tasks {
		tasks[i] = plan.Task{
			ID: id(i), Goal: "g",
			Group:    rapid.SampledFrom([]string{"", "G", "t0"}).Draw(t, "group"),
			Estimate: document.Duration(time.Minute) * document.Duration(rapid.IntRange(0, 20).Draw(t, "minutes")),
		}
		reach := i
		if cycles {
			reach = len(tasks)
		}
		if reach > 0 {
			tasks[i].DependsOn = rapid.SliceOfN(rapid.Map(rapid.IntRange(0, reach-1), id), 0, 2).Draw(t, "dependsOn")
		}
	}
	return rapid.Permutation(tasks).Draw(t, "order")
}

// canFinish plays a run out: a task starts once each dependency has landed or,
// within its group, has been done, and a group lands when all of it is done.
func canFinish(tasks []plan.Task) bool {
	done := map[plan.ID]bool{}
	landed := func(t plan.Task) bool {
		return done[t.ID] && !slices.ContainsFunc(tasks, func(o plan.Task) bool { return t.Group != "" && o.Group == t.Group && !done[o.ID] })
	}
	for range tasks {
		for _, t := range tasks {
			done[t.ID] = !slices.ContainsFunc(tasks, func(d plan.Task) bool {
				met := landed(d) || done[d.ID] && d.Group == t.Group
				return slices.Contains(t.DependsOn, d.ID) && !met
			})
		}
	}
	return !slices.ContainsFunc(tasks, func(t plan.Task) bool { return !done[t.ID] })
}

func TestAPlanPassesExactlyIfItCanFinish(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := graph(t, rapid.Bool().Draw(t, "cycles"))
		if err := plan.Validate(tasks, vocabulary); (err == nil) != canFinish(tasks) {
			t.Fatalf("Check = %v", err)
		}
		if len(plan.Order(tasks)) != len(tasks) || len(plan.LongestChain(tasks, plan.Task.ExpectedDuration)) > len(tasks) {
			t.Fatal("a task was lost or repeated")
		}
	})
}

func TestOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ordered := plan.Order(graph(t, false))
		seen := map[plan.ID]bool{}
		for _, task := range ordered {
			if seen[task.ID] || slices.ContainsFunc(task.DependsOn, func(id plan.ID) bool { return !seen[id] }) {
				t.Fatalf("%s is out of place", task.ID)
			}
			seen[task.ID] = true
		}
		if rest := ordered[1:]; !reflect.DeepEqual(plan.Order(rest), rest) {
			t.Fatal("tasks that were in order moved")
		}
	})
}

func TestChainsAgreeWithExhaustiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := graph(t, false)
		var longest func(plan.Task) time.Duration
		longest = func(from plan.Task) (rest time.Duration) {
			for _, next := range tasks {
				if slices.Contains(next.DependsOn, from.ID) {
					rest = max(rest, longest(next))
				}
			}
			return from.ExpectedDuration() + rest
		}
		var want, got time.Duration
		byID, remaining := map[plan.ID]plan.Task{}, plan.ChainLengths(tasks, plan.Task.ExpectedDuration)
		for _, task := range tasks {
			if remaining[task.ID] != longest(task) {
				t.Fatalf("%s has %v left, want %v", task.ID, remaining[task.ID], longest(task))
			}
			byID[task.ID], want = task, max(want, longest(task))
		}
		chain := plan.LongestChain(tasks, plan.Task.ExpectedDuration)
		for i, id := range chain {
			if got += byID[id].ExpectedDuration(); i > 0 && !slices.Contains(byID[id].DependsOn, chain[i-1]) {
				t.Fatalf("%v is no chain", chain)
			}
		}
		if got != want {
			t.Fatalf("%v takes %v, want %v", chain, got, want)
		}
	})
}
