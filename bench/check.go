package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/plan"
)

// check refuses a trial that was fast by being wrong. It takes no contender's
// word, and reads only the branch and what the scripts recorded.
func (t trial) check(ctx context.Context, l *lab.Lab, branch string) error {
	if t.watched && t.samples.peakMemory() == 0 {
		return errors.New("no memory could be read from /proc")
	}
	files, err := l.Git(ctx, "ls-tree", "--format=%(path) %(objectname)", branch, "work/")
	if err != nil {
		return fmt.Errorf("find the tasks' work on %q: %w", branch, err)
	}
	blobs := map[string]string{}
	for line := range strings.Lines(files) {
		path, blob, _ := strings.Cut(strings.TrimSpace(line), " ")
		blobs[path] = blob
	}
	for _, task := range t.tasks {
		blob, landed := blobs[fileOf(task.ID)]
		if !landed {
			return fmt.Errorf("task %q did not land", task.ID)
		}
		if err := cmp.Or(t.checkAttempts(task.ID), t.checkReviewed(l, task.ID, blob)); err != nil {
			return err
		}
	}
	return cmp.Or(checkNoFailingWork(ctx, l, branch), t.checkGated(ctx, l, branch))
}

// checkAttempts allows any number of attempts at a task that a repair may have sent back. They count as agent time.
func (t trial) checkAttempts(id plan.ID) error {
	want := 1
	if slices.Contains(t.failing, id) {
		want = 2
	}
	if got := len(t.turns.attempts(id)); got < want || got > want && !t.followsFailure(id) {
		return fmt.Errorf("task %q took %d attempts, and needs %d", id, got, want)
	}
	return nil
}

// checkReviewed checks that each review saw the very version of a task's file that landed.
func (t trial) checkReviewed(l *lab.Lab, id plan.ID, blob string) error {
	if t.review == 0 {
		return nil
	}
	saw := func(review plan.ID) bool {
		seen, _ := os.ReadFile(l.Path("reviewed." + string(review))) // A review that never ended left no file.
		return strings.Contains(string(seen), blob)
	}
	own, final := saw(id), saw("final")
	if oneIsEnough := len(t.tasks) == 1 || t.contender == oneAgent; own && final || oneIsEnough && (own || final) {
		return nil
	}
	return fmt.Errorf("task %q landed without every review", id)
}

func checkNoFailingWork(ctx context.Context, l *lab.Lab, branch string) error {
	commits, err := l.Git(ctx, "log", "--format=%h", "-Gfailing", "main.."+branch, "--", "work")
	if commits != "" {
		return fmt.Errorf("the work of a failed attempt landed, in %s", strings.Fields(commits))
	}
	return err
}

func (t trial) checkGated(ctx context.Context, l *lab.Lab, branch string) error {
	if t.gate == 0 {
		return nil
	}
	passed, err := os.ReadFile(l.Path("passed"))
	if err != nil {
		return err
	}
	trees, err := l.Git(ctx, "log", "--format=%T", "main.."+branch, "--")
	for tree := range strings.FieldsSeq(trees) {
		if !strings.Contains(string(passed), tree) {
			return fmt.Errorf("the tree %s landed without passing the gate", tree)
		}
	}
	return err
}
