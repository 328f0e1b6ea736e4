package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/bench/internal/history"
	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
)

type workload struct {
	name, about string
	// measure does one round.
	measure func(context.Context, *bench) ([]reading, error)
}

var workloads = []workload{
	{"login", "the login job, no gates", pace(
		loginJob(0), atMost(1.05), rival{makeJ, goal{}}, rival{waves, goal{}}, rival{serial, goal{}}, rival{ralph, under(1)})},
	{"login-gate", "the login job with a 1 s gate", pace(
		loginJob(time.Second), atMost(1.08), rival{makeJ, goal{}}, rival{waves, goal{}}, rival{serial, goal{}})},
	{"chains", "20 tasks of 1 to 4 s in four chains, 5 agents, a 0.5 s gate", pace(
		chainsJob(), atMost(1.15), rival{makeJ, goal{}}, rival{waves, goal{}}, rival{serial, under(0.5)})},
	{"burst", "16 independent 2 s tasks, 16 agents, a 2 s gate, 17 gates at once", pace(
		burstJob(), atMost(1.4), rival{makeJ, goal{}})},
	{"burst-red", "the same, with two tasks that fail their gate once", pace(
		burstJob("t5", "t11"), atMost(3.5), rival{makeJ, goal{}})},
	{"large", "a chain of tasks in Go's own source tree, warm", large},
	{"hand-off", "a chain of tasks beside a slow one, in a small repository", handOff},
	{"scale", "1,000 instant tasks against 100", scale},
	{"footprint", "a contender's own processes during the login job", footprint},
	{"status", "`symphony status` after a run of 100 tasks", status},
	{"replay", "the last 100 commits of -history as tasks of 1 to 4 s, 8 agents", replay},
}

func chainsJob() job {
	const s = time.Second
	return job{agents: 5, gate: s / 2, tasks: slices.Concat(
		chain("a", s, 1, 4, 2, 3, 2), chain("b", s, 4, 1, 3, 2, 4), chain("c", s, 2, 3, 1, 4, 1), chain("d", s, 3, 2, 4, 1, 3))}
}

func burstJob(failing ...plan.ID) job {
	return job{tasks: independent(16, 2*time.Second), agents: 16, gate: 2 * time.Second, parallelGates: 17, failing: failing}
}

// rival is a baseline, and the goal for Symphony's time over its own.
type rival struct {
	contender
	goal goal
}

// pace measures a job's time against its longest chain, and against the rivals'.
func pace(j job, g goal, rivals ...rival) func(context.Context, *bench) ([]reading, error) {
	return func(ctx context.Context, b *bench) ([]reading, error) {
		contenders := []contender{symphony}
		for _, r := range rivals {
			contenders = append(contenders, r.contender)
		}
		trials, err := b.race(ctx, j, contenders...)
		if err != nil {
			return nil, err
		}
		took, ideal := trials[symphony].took, j.longestChain()
		readings := []reading{seconds("symphony", took), ratio(fmt.Sprintf("symphony / longest chain (%v)", ideal), took, ideal, g)}
		for _, r := range rivals {
			if t, ran := trials[r.contender]; ran {
				name := string(r.contender)
				readings = append(readings, ratio(name+" / longest chain", t.took, ideal, goal{}), ratio("symphony / "+name, took, t.took, r.goal))
			}
		}
		return readings, nil
	}
}

// compare races the contenders, and reads each one's trial. Goals bind only Symphony.
func (b *bench) compare(ctx context.Context, j job, contenders []contender, read func(trial) ([]reading, error)) (all []reading, err error) {
	trials, err := b.race(ctx, j, contenders...)
	for _, c := range contenders {
		t, ran := trials[c]
		if !ran {
			continue
		}
		readings, err := read(t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		for _, r := range readings {
			if r.name = string(c) + ": " + r.name; c != symphony {
				r.goal = goal{}
			}
			all = append(all, r)
		}
	}
	return all, err
}

func large(ctx context.Context, b *bench) ([]reading, error) {
	root, err := lab.Output(exec.CommandContext(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	j := job{tasks: chain("t", time.Second/5, 1, 1, 1, 1, 1, 1), agents: 5, tree: filepath.Join(strings.TrimSpace(root), "src"), warm: true}
	return b.compare(ctx, j, []contender{symphony, makeJ}, func(t trial) ([]reading, error) {
		return []reading{
			milliseconds("first agent", t.marks.all[0].Sub(t.began), atMost(500)),
			milliseconds("hand-off, median", median(t.handOffs()), atMost(500)),
			milliseconds("hand-off, slowest", slices.Max(t.handOffs()), goal{}),
		}, nil
	})
}

func handOff(ctx context.Context, b *bench) ([]reading, error) {
	j := job{tasks: append(chain("t", time.Second/5, slices.Repeat([]time.Duration{1}, 12)...), task("slow", 4*time.Second)), agents: 5}
	return b.compare(ctx, j, []contender{symphony, makeJ, waves, ralph}, func(t trial) ([]reading, error) {
		return []reading{
			milliseconds("hand-off, median", median(t.handOffs()), atMost(150)),
			milliseconds("hand-off, slowest", slices.Max(t.handOffs()), goal{}),
		}, nil
	})
}

func footprint(ctx context.Context, b *bench) ([]reading, error) {
	// Linux maps a file that was just written in far larger pieces than one that it reads from disk.
	if _, err := lab.Output(exec.CommandContext(ctx, "sh", "-c", `sync "$0" && dd if="$0" iflag=nocache count=0`, b.symphony)); err != nil {
		return nil, err
	}
	j := loginJob(0)
	j.watched = true
	return b.compare(ctx, j, []contender{symphony, makeJ, ralph}, func(t trial) ([]reading, error) {
		load, err := t.calmLoad()
		return []reading{
			megabytes("peak PSS", t.samples.peakMemory(), under(70)),
			{figure{"of a core, while agents work", "%", under(2)}, load},
		}, err
	})
}

func scale(ctx context.Context, b *bench) ([]reading, error) {
	sizes := []int{100, 1000}
	perTask, memory := map[int]time.Duration{}, map[int]uint64{}
	for i := range sizes {
		n := sizes[(i+b.round)%len(sizes)]
		trials, err := b.race(ctx, job{tasks: independent(n, 0), agents: 5, watched: true}, symphony)
		if err != nil {
			return nil, err
		}
		perTask[n], memory[n] = trials[symphony].took/time.Duration(n), trials[symphony].samples.peakMemory()
	}
	return []reading{
		milliseconds("a task, of 100", perTask[100], goal{}),
		milliseconds("a task, of 1,000", perTask[1000], goal{}),
		ratio("a task, of 1,000 / of 100", perTask[1000], perTask[100], atMost(1.3)),
		megabytes("peak PSS, with 1,000", memory[1000], under(150)),
	}, nil
}

func status(ctx context.Context, b *bench) (readings []reading, err error) {
	err = b.inLab(func(l *lab.Lab) error {
		if _, err := b.try(ctx, l, symphony, job{tasks: independent(100, 0), agents: 5}); err != nil {
			return err
		}
		for range 10 {
			for _, args := range [][]string{{"status"}, {"status", string(measuredRun)}} {
				began := time.Now()
				out, err := lab.Output(l.Symphony(ctx, args...))
				readings = append(readings, milliseconds("symphony "+strings.Join(args, " "), time.Since(began), under(100)))
				if err != nil {
					return err
				}
				if !strings.Contains(out, string(measuredRun)) || !strings.Contains(out, "done") {
					return fmt.Errorf("%q does not show the run as done: %.200q", args, out)
				}
			}
		}
		return nil
	})
	return readings, err
}

func replay(ctx context.Context, b *bench) (readings []reading, err error) {
	const agents = 8
	err = b.inLab(func(l *lab.Lab) error {
		h, err := history.Read(ctx, l, b.history, 100)
		if err != nil {
			return err
		}
		dice := rand.New(rand.NewPCG(1, 1)) // the same lengths in every round
		r, err := h.Replay(ctx, agents, func() time.Duration { return time.Duration(1+dice.IntN(4)) * time.Second }, config.CheckProtected)
		if err != nil {
			return err
		}
		ideal := simulate(r.Tasks, agents)
		readings = []reading{
			seconds(fmt.Sprintf("symphony, %d commits", len(r.Tasks)), r.Took),
			ratio(fmt.Sprintf("symphony / simulated (%v)", ideal), r.Took, ideal, atMost(1.15)),
			{figure{name: "attempts"}, float64(r.Attempts)},
		}
		return r.Verdict()
	})
	return readings, err
}
