package main

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/cli"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// In a lab, the test's binary is Symphony's.
func TestMain(m *testing.M) {
	if os.Getenv("LAB") != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

func newBench(t *testing.T) *bench {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the benchmarks need Linux")
	}
	tooltest.Need(t, "make")
	tooltest.Need(t, "flock")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return &bench{symphony: self}
}

func quickJob() job {
	tasks := []plan.Task{task("a", 0), task("b", 0), task("c", 0, "a", "b")}
	return job{tasks: tasks, agents: 2, gate: time.Millisecond, failing: []plan.ID{"b"}}
}

func TestEveryContenderDoesAJobRightly(t *testing.T) {
	trials, err := newBench(t).race(t.Context(), quickJob(), symphony, makeJ, waves, serial, ralph)
	if err != nil || len(trials) != 4 {
		t.Fatalf("%d trials: %v", len(trials), err)
	}
	for c, trial := range trials {
		if waits := trial.handOffs(); len(waits) != 1 || waits[0] <= 0 {
			t.Errorf("the hand-offs of %s are %v", c, waits)
		}
	}
}

func TestAWrongResultIsRefused(t *testing.T) {
	b := newBench(t)
	err := b.inLab(func(l *lab.Lab) error {
		right, err := b.try(t.Context(), l, serial, quickJob())
		if err != nil {
			return err
		}
		refused := func(wrong trial, branch, want string) {
			if err := wrong.check(t.Context(), l, branch); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		refused(right, "result^", `"c" did not land`)
		redone := right
		redone.failing = nil
		refused(redone, "result", `"b" took 2 attempts`)
		err = l.Write("passed", "")
		refused(right, "result", "without passing the gate")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestIdealTimes(t *testing.T) {
	login := loginJob(0).tasks
	for name, c := range map[string]struct{ got, seconds time.Duration }{
		"longest chain": {loginJob(0).longestChain(), 11},
		"with gates":    {loginJob(time.Second).longestChain(), 15},
		"burst":         {burstJob().longestChain(), 4},
		"one agent":     {simulate(login, 1), 21},
		"two agents":    {simulate(login, 2), 13},
		"enough agents": {simulate(login, 8), 11},
		"waves":         {simulate(inWaves(login), 8), 13},
	} {
		if c.got != c.seconds*time.Second {
			t.Errorf("%s: %v, want %d s", name, c.got, c.seconds)
		}
	}
}

func TestAFigureIsJudgedByItsMedian(t *testing.T) {
	var readings []reading
	for _, took := range []time.Duration{9, 1, 2} {
		readings = append(readings, ratio("a", took, 1, atMost(2)), ratio("b", took, 1, under(2)))
	}
	var out strings.Builder
	printFigures(&out, readings)
	want := "a 2.000 × 1.000 to 9.000 goal: at most 2 met b 2.000 × 1.000 to 9.000 goal: under 2 MISSED"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
