package main

import (
	"cmp"
	"os"
	"path/filepath"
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
	tooltest.Need(t, "awk")
	tooltest.Need(t, "make")
	tooltest.Need(t, "flock")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return &bench{symphony: self}
}

// quickJob has a repair that changes a signature, and a dependant that uses it.
func quickJob() job {
	tasks := []plan.Task{task("a", 0), task("b", 0), task("c", 0, "a", "b")}
	return job{tasks: tasks, agents: 2, gate: time.Millisecond, review: time.Millisecond, failing: []plan.ID{"b"}, fault: inSignature}
}

func TestEveryContenderDoesAJobRightly(t *testing.T) {
	b, j := newBench(t), quickJob()
	if trials, err := b.race(t.Context(), j, symphony, oneAgent, ralph); err != nil || len(trials) != 2 {
		t.Fatalf("%d trials: %v", len(trials), err)
	}
	j.review = 0
	trials, err := b.race(t.Context(), j, makeJ)
	if err != nil {
		t.Fatal(err)
	}
	if waits := trials[makeJ].handOffs(); len(waits) != 1 || waits[0] <= 0 {
		t.Errorf("the hand-offs are %v", waits)
	}
}

func TestAWrongResultIsRefused(t *testing.T) {
	b := newBench(t)
	err := b.inLab(func(l *lab.Lab) error {
		right, err := b.try(t.Context(), l, oneAgent, quickJob())
		if err != nil {
			return err
		}
		if got := len(right.turns.attempts("c")); got != 2 {
			t.Errorf("c took %d attempts, but the gate must refuse its call of the old signature", got)
		}
		refused := func(wrong trial, branch, want string) {
			if err := wrong.check(t.Context(), l, branch); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		refused(right, "main", `"a" did not land`)
		redone, reviewedOnce, unreviewed := right, right, right
		redone.failing, reviewedOnce.contender, unreviewed.review = nil, symphony, 0
		refused(redone, "result", `"b" took 2 attempts`)
		refused(reviewedOnce, "result", `"a" landed without every review`)
		err = l.Write("passed", "")
		refused(right, "result", "without passing the gate")
		err = cmp.Or(err, l.Write("repo/work/b.py", "failing\n"), commitAll(t.Context(), l))
		refused(right, "result", `"b" landed without every review`)
		refused(unreviewed, "result", "a failed attempt landed")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgentTimeCountsStoppedAndKilledTurns(t *testing.T) {
	file := filepath.Join(t.TempDir(), "marks")
	marks := "attempt t1 10 0\nattempt t1 10 13\nreview t1 20 0\nattempt t1 30 0\n"
	if err := os.WriteFile(file, []byte(marks), 0o600); err != nil {
		t.Fatal(err)
	}
	j := chainJob(1, 500)
	j.review = 40
	if turns, err := j.readTurns(file); err != nil || turns.agentTime() != 543 {
		t.Errorf("got %v, %v", turns, err)
	}
}

func TestIdealTimes(t *testing.T) {
	login := loginJob().tasks
	for name, c := range map[string]struct{ got, seconds time.Duration }{
		"longest chain": {loginJob().limit(), 11},
		"with a gate":   {loginJob().verified().limit(), 13},
		"four chains":   {chainsJob().verified().limit(), 16},
		"burst":         {burstJob().limit(), 4},
		"one agent":     {simulate(login, 1), 21},
		"two agents":    {simulate(login, 2), 13},
		"enough agents": {simulate(login, 8), 11},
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
