package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/symphony/symphony/bench/internal/lab"
)

// check refuses a trial that was fast by being wrong. It takes no contender's
// word, and reads only the branch and what the scripts recorded.
func (t trial) check(ctx context.Context, l *lab.Lab, branch string) error {
	if t.watched && t.samples.peakMemory() == 0 {
		return errors.New("no memory could be read from /proc")
	}
	good, err := l.Git(ctx, "grep", "--files-with-matches", "^good$", branch, "--", "work")
	if err != nil {
		return fmt.Errorf("find the tasks' work on %q: %w", branch, err)
	}
	landed := strings.Fields(good)
	for _, task := range t.tasks {
		if !slices.Contains(landed, branch+":work/"+string(task.ID)) {
			return fmt.Errorf("task %q did not land", task.ID)
		}
		want := 1
		if slices.Contains(t.failing, task.ID) {
			want = 2
		}
		if got := len(t.marks.starts[task.ID]); got != want {
			return fmt.Errorf("task %q took %d attempts, and needs %d", task.ID, got, want)
		}
	}
	if t.gate == 0 {
		return nil
	}
	return checkGated(ctx, l, branch)
}

func checkGated(ctx context.Context, l *lab.Lab, branch string) error {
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
