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
	// noSpeculation is Symphony without working ahead.
	noSpeculation contender = "speculate: false"
	// oneAgent does every task in turn, and is followed by one run of the gate and one review.
	oneAgent contender = "one agent"
	// makeJ is `make -j`, with a worktree for each task and the gate under a lock. It has no reviews.
	makeJ contender = "make -j"
	ralph contender = "ralph-tui"
)

// entry is a contender that is ready to start, and the branch that it will leave.
type entry struct {
	cmd    *exec.Cmd
	branch string
}

func (b *bench) enter(ctx context.Context, l *lab.Lab, c contender, j job, id run.ID) (entry, error) {
	switch c {
	case symphony, noSpeculation:
		return enterSymphony(ctx, l, j, id, c)
	case oneAgent:
		return enterOneAgent(ctx, l, j), nil
	case ralph:
		return enterRalph(ctx, l, j, b.ralph)
	case makeJ:
	}
	return enterMake(ctx, l, j)
}

func enterSymphony(ctx context.Context, l *lab.Lab, j job, id run.ID, c contender) (entry, error) {
	team := lab.Team{
		Agent:  `if [ "$SYMPHONY_ROLE" = developer ]; then exec agent "$SYMPHONY_TASK"; else exec review "$SYMPHONY_TASK"; fi`,
		Agents: j.agents, ParallelGates: j.parallelGates, Reviewed: j.review > 0, NoSpeculation: c == noSpeculation,
	}
	if j.gate > 0 {
		team.Gate = "exec gate"
	}
	return entry{l.Run(ctx, id), id.Branch()}, l.Prepare(j.tasks, team)
}

// enterOneAgent is for jobs with a gate and reviews.
func enterOneAgent(ctx context.Context, l *lab.Lab, j job) entry {
	var args []string
	for _, t := range j.tasks {
		args = append(args, string(t.ID))
	}
	return entry{l.Command(ctx, l.Path("bin", "alone"), args...), "result"}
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
