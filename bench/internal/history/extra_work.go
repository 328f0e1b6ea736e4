package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Tally counts something by its cause.
type Tally map[string]int

// Total adds up the counts of all causes.
func (t Tally) Total() (n int) {
	for _, count := range t {
		n += count
	}
	return n
}

func (t Tally) String() string {
	if len(t) == 0 {
		return "0"
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(t)) {
		causes = append(causes, fmt.Sprintf("%s %d", cause, t[cause]))
	}
	return fmt.Sprintf("%d (%s)", t.Total(), strings.Join(causes, ", "))
}

// extraWork counts a run's attempts, the tasks that were not in its plan, and the attempts after a task's first.
func extraWork(events []run.Event) (attempts int, added, repeated Tally) {
	added, repeated = Tally{}, Tally{}
	addedFor, sentBackFor := map[plan.ID]string{}, map[plan.ID]run.Cause{}
	for _, e := range events {
		switch body := e.Body.(type) {
		case run.TaskAdded:
			if addedFor[e.Task] = body.By; body.Spec.Role == run.DependencyRole {
				addedFor[e.Task] = "libraries"
			}
		case run.FollowUpLinked:
			addedFor[e.Task] = "contract"
		case run.SentBack:
			sentBackFor[e.Task] = body.Cause
		case run.AttemptStarted:
			if attempts++; body.Attempt > 1 {
				repeated[cmp.Or(string(sentBackFor[e.Task]), "other")]++
			}
		}
	}
	for _, cause := range addedFor {
		added[cause]++
	}
	return attempts, added, repeated
}
