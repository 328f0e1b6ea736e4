package main

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/run"
)

//go:embed scripts
var scripts embed.FS

// trial is how one contender did one job.
type trial struct {
	job
	contender contender
	began     time.Time
	took      time.Duration
	turns     turns
	// samples are empty unless the job is watched.
	samples samples
}

// race gives each contender the job. Another goes first in each round, so that a
// machine's moods favour none. It leaves out ralph-tui if that is not installed.
func (b *bench) race(ctx context.Context, j job, contenders ...contender) (map[contender]trial, error) {
	trials := map[contender]trial{}
	for i := range contenders {
		c := contenders[(i+b.round)%len(contenders)]
		if c == ralph && b.ralph == "" {
			continue
		}
		err := b.inLab(func(l *lab.Lab) (err error) {
			trials[c], err = b.try(ctx, l, c, j)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
	}
	return trials, nil
}

func (b *bench) inLab(do func(*lab.Lab) error) (err error) {
	l, err := lab.New(b.symphony)
	if err != nil {
		return err
	}
	defer l.Close(&err)
	return do(l)
}

const measuredRun run.ID = "measured"

func (b *bench) try(ctx context.Context, l *lab.Lab, c contender, j job) (trial, error) {
	if err := furnish(ctx, l, j); err != nil {
		return trial{}, err
	}
	if j.warm && c == symphony { // The baselines keep nothing between runs.
		// A task that reads something waits for the code map, so that is made too.
		warming := j
		warming.tasks = slices.Clone(j.tasks)
		warming.tasks[0].Reads = []string{"work/README"}
		if _, err := b.perform(ctx, l, c, warming, "warming"); err != nil {
			return trial{}, err
		}
	}
	return b.perform(ctx, l, c, j, measuredRun)
}

// furnish writes the scripts, what they are to do, and the repository.
func furnish(ctx context.Context, l *lab.Lab, j job) error {
	files := map[string]string{
		"repo/work/README": "Each task adds a file here.\n",
		"gate.seconds":     fmt.Sprintln(j.gate.Seconds()), "review.seconds": fmt.Sprintln(j.review.Seconds()),
	}
	for _, name := range []string{"agent", "review", "turn", "gate", "alone", "recipe", "claude"} {
		script, err := scripts.ReadFile("scripts/" + name)
		if err != nil {
			return err
		}
		files["bin/"+name] = string(script)
	}
	for _, t := range j.tasks {
		fault := noFault
		if slices.Contains(j.failing, t.ID) {
			fault = j.fault
		}
		files["tasks/"+string(t.ID)] = fmt.Sprintln(sleepOf(t).Seconds(), fault, words(t.DependsOn))
	}
	for name, content := range files {
		if err := l.Write(name, content); err != nil {
			return err
		}
	}
	if j.tree != "" {
		if err := os.CopyFS(l.Path("repo", "src"), os.DirFS(j.tree)); err != nil {
			return err
		}
	}
	_, err := l.Git(ctx, "init")
	return cmp.Or(err, commitAll(ctx, l))
}

func commitAll(ctx context.Context, l *lab.Lab) error {
	_, err := lab.Output(l.Command(ctx, "sh", "-c", "git add --all --force && git commit -q -m base"))
	return err
}

// perform times a contender from its start to its exit, and checks its result.
func (b *bench) perform(ctx context.Context, l *lab.Lab, c contender, j job, id run.ID) (trial, error) {
	e, err := b.enter(ctx, l, c, j, id)
	if err := cmp.Or(err, l.Write("marks", ""), l.Write("passed", "")); err != nil {
		return trial{}, err
	}
	var said bytes.Buffer
	e.cmd.Stdout, e.cmd.Stderr = &said, &said
	t := trial{job: j, contender: c, began: time.Now()}
	if err := e.cmd.Start(); err != nil {
		return t, err
	}
	stopWatching := func() samples { return nil }
	if j.watched {
		stopWatching = watch(e.cmd.Process.Pid)
	}
	err = e.cmd.Wait()
	t.took = time.Since(t.began)
	if t.samples = stopWatching(); err != nil {
		return t, lab.Failure(e.cmd, err, said.Bytes())
	}
	if t.turns, err = j.readTurns(l.Path("marks")); err != nil {
		return t, err
	}
	return t, t.check(ctx, l, e.branch)
}
