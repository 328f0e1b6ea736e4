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
)

type workload struct {
	name, about string
	measure     measure
}

var workloads = []workload{
	{"login", "the login job, with 1 s reviews and a 2 s gate, as in the next five", pace(
		loginJob().verified(), atMost(1.15), rival{contender: oneAgent, time: atMost(0.63)})},
	{"chain", "a chain of six 2 s tasks", pace(
		chainJob(6, 2*time.Second).verified(), atMost(1.15), rival{contender: oneAgent})},
	{"one-task", "one 6 s task", pace(
		chainJob(1, 6*time.Second).verified(), atMost(1.15), rival{contender: oneAgent})},
	{"chains", "20 tasks of 1 to 4 s in four chains, 5 agents", pace(
		chainsJob().verified(), atMost(1.2), rival{contender: oneAgent, time: under(0.5)})},
	{"repairs", "the same, where one first attempt in five fails its gate, and its repair changes no signature", pace(
		failingJob(inBody).verified(), goal{}, rival{noSpeculation, atMost(0.75), atMost(1.1)}, rival{contender: oneAgent})},
	{"signatures", "the same, where each repair changes a signature that a dependant uses", pace(
		failingJob(inSignature).verified(), goal{}, rival{noSpeculation, atMost(1), atMost(1.3)}, rival{contender: oneAgent})},
	{"login-bare", "the login job, with no reviews and no gate", pace(
		loginJob(), atMost(1.05), rival{contender: makeJ}, rival{contender: ralph, time: under(1)})},
	{"burst", "16 independent 2 s tasks, 16 agents, no reviews, a 2 s gate, 17 gates at once", pace(
		burstJob(), atMost(1.4), rival{contender: makeJ})},
	{"burst-red", "the same, with two tasks that fail their gate once", pace(
		burstJob("t5", "t11"), atMost(3.5), rival{contender: makeJ})},
	{"large", "a chain of tasks in Go's own source tree, warm", large},
	{"hand-off", "a chain of tasks beside a slow one, in a small repository", handOff(handOffJob(), symphony, makeJ, ralph)},
	{"ahead", "the same, with 1 s reviews and a 2 s gate, so that tasks start on unlanded work", handOff(handOffJob().verified(), symphony)},
	{"scale", "1,000 instant, independent tasks against 100", scale(func(n int) job {
		return job{tasks: independent(n, 0), agents: 5}
	})},
	{"scale-chain", "a chain of 1,000 instant tasks with instant reviews, against 100", scale(func(n int) job {
		j := chainJob(n, 0)
		j.review = time.Millisecond
		return j
	})},
	{"footprint", "a contender's own processes during the login job", footprint},
	{"status", "`symphony status` after a run of 100 tasks", status},
	{"replay", "the last 100 commits of -history as tasks of 1 to 4 s, 8 agents", replay},
}

// measure does one round of a workload.
type measure func(context.Context, *bench) ([]reading, error)

// rival is a baseline, and the goals for Symphony's time and agent time over its own.
type rival struct {
	contender
	time, agentTime goal
}

// pace measures a job's time against its limit, and against the rivals'.
func pace(j job, g goal, rivals ...rival) measure {
	return func(ctx context.Context, b *bench) ([]reading, error) {
		contenders := []contender{symphony}
		for _, r := range rivals {
			contenders = append(contenders, r.contender)
		}
		trials, err := b.race(ctx, j, contenders...)
		if err != nil {
			return nil, err
		}
		own := trials[symphony]
		readings := []reading{seconds("symphony", own.took), ratio(fmt.Sprintf("symphony / limit (%v)", j.limit()), own.took, j.limit(), g)}
		for _, r := range rivals {
			t, ran := trials[r.contender]
			if !ran {
				continue
			}
			name := string(r.contender)
			readings = append(readings, seconds(name, t.took), ratio("symphony / "+name, own.took, t.took, r.time))
			if j.review > 0 {
				readings = append(readings, ratio("agent time with reviews, symphony / "+name, own.turns.agentTime(), t.turns.agentTime(), r.agentTime))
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
	j := chainJob(6, time.Second/5)
	j.tree, j.warm = filepath.Join(strings.TrimSpace(root), "src"), true
	return b.compare(ctx, j, []contender{symphony, makeJ}, func(t trial) ([]reading, error) {
		return []reading{
			milliseconds("first agent", t.turns[0].began.Sub(t.began), atMost(500)),
			milliseconds("hand-off, median", median(t.handOffs()), atMost(500)),
			milliseconds("hand-off, slowest", slices.Max(t.handOffs()), goal{}),
		}, nil
	})
}

func handOffJob() job {
	j := chainJob(12, time.Second/5)
	j.tasks = append(j.tasks, task("slow", 4*time.Second))
	return j
}

func handOff(j job, contenders ...contender) measure {
	return func(ctx context.Context, b *bench) ([]reading, error) {
		return b.compare(ctx, j, contenders, func(t trial) ([]reading, error) {
			return []reading{
				milliseconds("first agent", t.turns[0].began.Sub(t.began), goal{}),
				milliseconds("hand-off, median", median(t.handOffs()), atMost(200)),
				milliseconds("hand-off, slowest", slices.Max(t.handOffs()), goal{}),
			}, nil
		})
	}
}

func footprint(ctx context.Context, b *bench) ([]reading, error) {
	// Linux maps a file that was just written in far larger pieces than one that it reads from disk.
	if _, err := lab.Output(exec.CommandContext(ctx, "sh", "-c", `sync "$0" && dd if="$0" iflag=nocache count=0`, b.symphony)); err != nil {
		return nil, err
	}
	j := loginJob()
	j.watched = true
	return b.compare(ctx, j, []contender{symphony, makeJ, ralph}, func(t trial) ([]reading, error) {
		load, err := t.calmLoad()
		return []reading{
			megabytes("peak PSS", t.samples.peakMemory(), under(70)),
			{figure{"of a core, while agents work", "%", under(2)}, load},
		}, err
	})
}

func scale(jobOf func(tasks int) job) measure {
	return func(ctx context.Context, b *bench) ([]reading, error) {
		sizes := []int{100, 1000}
		perTask, memory := map[int]time.Duration{}, map[int]uint64{}
		for i := range sizes {
			n := sizes[(i+b.round)%len(sizes)]
			j := jobOf(n)
			j.watched = true
			trials, err := b.race(ctx, j, symphony)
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
