package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// contender is one way to get a job done.
type contender string

const (
	symphony contender = "symphony"
	// makeJ is `make -j`, with a worktree for each task and the gate under a lock.
	makeJ contender = "make -j"
	// waves is makeJ, but each level of the graph waits for all of the one before.
	waves contender = "waves"
	// serial is makeJ with one agent.
	serial contender = "serial"
	ralph  contender = "ralph-tui"
)

// entry is a contender that is ready to start, and the branch that it will leave.
type entry struct {
	cmd    *exec.Cmd
	branch string
}

func (b *bench) enter(ctx context.Context, l *lab.Lab, c contender, j job, id run.ID) (entry, error) {
	switch c {
	case symphony:
		return enterSymphony(ctx, l, j, id)
	case ralph:
		return enterRalph(ctx, l, j, b.ralph)
	case waves:
		j.tasks = inWaves(j.tasks)
	case serial:
		j.agents = 1
	case makeJ:
	}
	return enterMake(ctx, l, j)
}

func enterSymphony(ctx context.Context, l *lab.Lab, j job, id run.ID) (entry, error) {
	team := lab.Team{Agent: `exec agent "$SYMPHONY_TASK"`, Agents: j.agents, ParallelGates: j.parallelGates}
	if j.gate > 0 {
		team.Gate = "exec gate"
	}
	return entry{l.Run(ctx, id), id.Branch()}, l.Prepare(j.tasks, team)
}

func enterMake(ctx context.Context, l *lab.Lab, j job) (entry, error) {
	gate := "true"
	if j.gate > 0 {
		gate = "gate"
	}
	var rules strings.Builder
	var all []plan.ID
	for _, t := range j.tasks {
		fmt.Fprintf(&rules, "%s: %s\n\t@recipe $@ %s\n", t.ID, words(t.DependsOn), gate)
		all = append(all, t.ID)
	}
	if err := l.Write("Makefile", fmt.Sprintf(".PHONY: %[1]s\nall: %[1]s\n%s", words(all), &rules)); err != nil {
		return entry{}, err
	}
	_, err := l.Git(ctx, "branch", "result")
	return entry{l.Command(ctx, "make", "-f", l.Path("Makefile"), "-j", strconv.Itoa(j.agents)), "result"}, err
}

func words(ids []plan.ID) string { return strings.Trim(fmt.Sprint(ids), "[]") }
