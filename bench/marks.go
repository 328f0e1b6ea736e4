package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// marks are the times at which the agents say that each attempt began and ended.
type marks struct {
	starts, ends map[plan.ID][]time.Time
	all          []time.Time // earliest first
}

func readMarks(file string) (marks, error) {
	m := marks{starts: map[plan.ID][]time.Time{}, ends: map[plan.ID][]time.Time{}}
	text, err := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		var kind string
		var id plan.ID
		var nanoseconds int64
		if _, err := fmt.Sscanln(line, &kind, &id, &nanoseconds); err != nil {
			return m, fmt.Errorf("read the mark %q: %w", line, err)
		}
		at, times := time.Unix(0, nanoseconds), m.ends
		if kind == "start" {
			times = m.starts
		}
		times[id], m.all = append(times[id], at), append(m.all, at)
	}
	slices.SortFunc(m.all, time.Time.Compare)
	return m, err
}

// handOffs returns, for each task with dependencies, the time from the end of
// the last of them to its own start.
func (t trial) handOffs() (waits []time.Duration) {
	for _, task := range t.tasks {
		var ends []time.Time
		for _, id := range task.DependsOn {
			ends = append(ends, t.marks.ends[id]...)
		}
		if len(ends) > 0 {
			waits = append(waits, t.marks.starts[task.ID][0].Sub(slices.MaxFunc(ends, time.Time.Compare)))
		}
	}
	return waits
}

// calm says that agents were at work all through a stretch of time, and that none
// started or ended in it or shortly around it.
func (m marks) calm(from, to time.Time) bool {
	const settling = 500 * time.Millisecond
	near := func(at time.Time) bool { return at.After(from.Add(-settling)) && at.Before(to.Add(settling)) }
	return before(m.starts, from) > before(m.ends, from) && !slices.ContainsFunc(m.all, near)
}

func before(times map[plan.ID][]time.Time, moment time.Time) (count int) {
	for _, attempts := range times {
		for _, at := range attempts {
			if at.Before(moment) {
				count++
			}
		}
	}
	return count
}
