package run_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/symphony/symphony/internal/run"
)

// fullRuns is enough to reach every situation.
const fullRuns = 1200

var (
	simRuns = flag.Uint64("sim.runs", fullRuns, "how many runs to simulate")
	simSkip = flag.Uint64("sim.skip", 0, "how many seeds to skip, in order to try new ones")
	simSeed = flag.Uint64("sim.seed", 0, "simulate this seed alone, and print its log")
)

// TestSimulation drives the rules through random runs in a model world. Each
// run has a spell of trouble and then a calm, in which it must end done. The
// world holds every decision against records of its own: see sim_audit_test.go.
func TestSimulation(t *testing.T) {
	if *simSeed != 0 {
		w := simulate(*simSeed)
		t.Log("\n" + w.journal.String())
		if w.broken != "" {
			t.Fatal(w.broken)
		}
		return
	}
	runs := *simRuns
	// The race detector is ten times slower, and the rules start no goroutine.
	if build, ok := debug.ReadBuildInfo(); testing.Short() || ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		runs /= 10
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var (
		mu              sync.Mutex
		reached         = map[string]int{}
		seeds, failures atomic.Uint64
		workers         sync.WaitGroup
	)
	seeds.Store(*simSkip)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := seeds.Add(1); seed <= *simSkip+runs && failures.Load() < 5; seed = seeds.Add(1) {
				w := simulate(seed)
				if seed%20 == 0 && w.broken == "" && simulate(seed).journal.String() != w.journal.String() {
					w.broken = "determinism: one seed gave two logs"
				}
				if w.broken != "" {
					failures.Add(1)
					t.Errorf("%s\nreplay it with: go test ./internal/run -run Simulation -sim.seed %d", w.broken, seed)
				}
				mu.Lock()
				for situation := range w.reached {
					reached[situation]++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if t.Failed() || runs < fullRuns {
		return
	}
	for _, situation := range slices.Concat(situations, run.EventTypes()) {
		if reached[situation] == 0 {
			t.Errorf("coverage: no run reached %q", situation)
		}
	}
	var table strings.Builder
	for _, situation := range slices.Sorted(maps.Keys(reached)) {
		fmt.Fprintf(&table, "\n%6d %s", reached[situation], situation)
	}
	t.Log("runs that reached each situation:", table.String())
}

// situations must each be reached, beside every type of event, or a green
// simulation would say little.
var situations = []string{
	"ended done", "ended failed", "ended escalated", "ended paused", "ended cancelled", "ended pending",
	"task degraded", "task failed", "task cancelled",
	"sent back: gate", "sent back: acceptance", "sent back: check", "sent back: paths", "sent back: no-change",
	"sent back: error", "sent back: timeout", "sent back: conflict", "sent back: stale-read", "sent back: mail",
	"sent back: crash", "sent back: parked", "sent back: findings", "sent back: rejected", "sent back: replanned",
	"sent back: interrupted", "sent back: provider", "asked: landing",
	"a fallback takes a turn", "an agent sleeps until its limit resets", "the clock stands still for a provider",
	"a turn costs nothing", "a cost is estimated",
	"asked: plan", "asked: red-base", "asked: workspace", "asked: fault", "asked: agent", "asked: undo", "asked: approval",
	"asked: retries", "asked: question", "asked: tool", "asked: topic",
	"a waived check lands", "a group lands", "a revert lands", "a speculative verdict lands", "an unverified commit lands",
	"a clean merge breaks the build", "a red speculative verdict is discarded", "the window narrows", "a flake",
	"a task starts as its dependency lands", "a task starts on its group's snapshot", "a task starts after waiting for its lease",
	"a claim waits", "a wait is refused as a cycle", "a late input is refused", "a late answer is refused", "an effect is not repeated",
	"killed between the ref's move and its record", "killed with a finished turn unreported", "killed while halting",
	"cancelled while landing", "cancelled with jobs left by a dead owner", "answered while not live",
	"a stalled job runs again", "ended with a stalled job", "the branch moves during compensation",
	"agents are stopped for the budget", "time runs out", "a done run reopens", "a changed plan drops a task",
	"a moved symbol sends a task back", "a stale agent is paused", "a task lands although a body changed under it",
	"an amendment lands with its follow-ups", "a person amends a contract", "the dependency role is called", "task skipped",
	"a worker reports while the run has no owner", "a lost attempt goes on from its snapshot",
	"a merge lands untouched", "a merge lands as an agent left it",
	"clash: overlap", "clash: moved", "clash: missing", "remedy: mail", "remedy: pause", "remedy: ask", "asked: clash",

	"direction: amendment", "direction: edit", "direction: message", "direction: answer", "direction: waiver",
	"a prompt has a person's word: planner", "a prompt has a person's word: developer", "a prompt has a person's word: judge",
	"a prompt has a person's word: reviewer", "a prompt has a person's word: red-team", "a prompt leaves out an amendment that was not applied",
	"amendment applied", "amendment refused", "amendment withdrawn", "asked: amendment", "asked: planner", "an amendment waits for another",
	"a live run is amended", "a run that is done is amended", "a run that is failed is amended", "a run that is cancelled is amended",
	"a run that was done stays so", "a run that was failed stays so", "a run that was cancelled stays so", "an amendment leaves an agent working",
	"the planner omits an added task", "a dropped task comes back", "a taken task changes", "a written plan changes a live run",
	"sent back: infeasible", "a stuck task is split", "a reshaped task keeps its acceptance", "the planner cannot reshape a task",
	"a plan that asks less is refused",
	"asked: taken", "asked: returned", "sent back: handed-back", "a working agent's task is taken", "finished work is taken",
	"a folder is brought up to date", "returned: gate", "returned: conflict", "returned: stale-read", "returned: paths", "returned: replanned",
	"a person's work lands", "a person's work lands in a group", "a person merges the base",
	"the base is merged on request while tasks are left", "the base keeps moving", "a revert keeps a merged base",

	"a task works ahead of several", "a task works ahead of a lease holder", "a task works ahead of another group", "a task works ahead within its group",
	"work beneath a task is sent back: gate", "work beneath a task is sent back: findings", "work beneath a task is sent back: rejected",
	"work beneath a task is sent back: replanned", "work beneath a task is degraded", "work beneath a task is cancelled", "work beneath a task is taken",
	"an attempt is wasted: stale-read", "an attempt is wasted: conflict", "a task that worked ahead is taken",
	"a task lands on reworked work, and was not sent back", "a task lands without the lease holder that it built on",
	"killed while a task works ahead", "cancelled while a task works ahead", "amended while a task works ahead",
	"gates run beside a review", "the final review runs beside the last gates", "a final review holds for a rebuilt commit",
	"one review stands for the final review too",
}
