package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// turn is an attempt or a review, as the script itself marked it.
type turn struct {
	isReview     bool
	task         plan.ID
	began, ended time.Time
}

// turns are ordered by when they began.
type turns []turn

// readTurns reads the marks that scripts/turn wrote. A turn that was killed before it could mark
// its end counts for its whole length.
func (j job) readTurns(file string) (turns, error) {
	text, err := os.ReadFile(file)
	latest := map[string]turn{}
	for line := range strings.Lines(string(text)) {
		var kind string
		var task plan.ID
		var began, ended int64
		if _, err := fmt.Sscanln(line, &kind, &task, &began, &ended); err != nil {
			return nil, fmt.Errorf("read the mark %q: %w", line, err)
		}
		t := turn{kind == "review", task, time.Unix(0, began), time.Unix(0, ended)}
		if ended == 0 {
			t.ended = t.began.Add(j.lengthOf(t))
		}
		latest[fmt.Sprintln(kind, task, began)] = t
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b turn) int { return a.began.Compare(b.began) }), err
}

func (j job) lengthOf(t turn) time.Duration {
	if t.isReview {
		return j.review
	}
	return sleepOf(j.task(t.task))
}

// attempts returns the attempts at some tasks.
func (ts turns) attempts(ids ...plan.ID) turns {
	return slices.DeleteFunc(slices.Clone(ts), func(t turn) bool { return t.isReview || !slices.Contains(ids, t.task) })
}

// agentTime is the length of all attempts and reviews together.
func (ts turns) agentTime() (sum time.Duration) {
	for _, t := range ts {
		sum += t.ended.Sub(t.began)
	}
	return sum
}

// handOffs returns, for each task with dependencies, the time from the end of
// the last of them to its own start.
func (t trial) handOffs() (waits []time.Duration) {
	for _, task := range t.tasks {
		if before := t.turns.attempts(task.DependsOn...); len(before) > 0 {
			last := slices.MaxFunc(before, func(a, b turn) int { return a.ended.Compare(b.ended) })
			waits = append(waits, t.turns.attempts(task.ID)[0].began.Sub(last.ended))
		}
	}
	return waits
}

// calm says that agents were at work all through a stretch of time, and that none
// started or ended in it or shortly around it.
func (ts turns) calm(from, to time.Time) bool {
	const settling = 500 * time.Millisecond
	near := func(at time.Time) bool { return at.After(from.Add(-settling)) && at.Before(to.Add(settling)) }
	return slices.ContainsFunc(ts, func(t turn) bool { return t.began.Before(from) && t.ended.After(to) }) &&
		!slices.ContainsFunc(ts, func(t turn) bool { return near(t.began) || near(t.ended) })
}
