package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Duration is time on a run's own clock, which starts at zero and stands still
// while the run is not live, or its machine is asleep. In JSON it is a number of seconds.
type Duration time.Duration

// Seconds returns the duration in seconds.
func (d Duration) Seconds() float64 { return time.Duration(d).Seconds() }

// MarshalJSON implements [json.Marshaler].
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.Seconds()) }

// Activity is what a task, or the run itself, spends time on.
type Activity string

// The activities that are work.
const (
	Planning Activity = "planning"
	Agent    Activity = "agent"
	Checks   Activity = "checks" // of the work that a person has submitted
	Review   Activity = "review" // by reviewers and judges
	Gates    Activity = "gates"
	Landing  Activity = "landing"
	Sync     Activity = "sync" // finding out whether the base branch has moved
	Undo     Activity = "undo"
)

// The activities that are waits.
const (
	Dependency Activity = "dependency"
	Topic      Activity = "topic"
	Lease      Activity = "lease"
	Slot       Activity = "slot"
	Budget     Activity = "budget"   // other agents have reserved the rest of the budget
	Backoff    Activity = "backoff"  // after an agent's error
	Provider   Activity = "provider" // for an outage or a limit to end, including the turns that were turned away
	Worker     Activity = "worker"   // for a machine that offers what a job needs
	Group      Activity = "group"
	Queue      Activity = "queue"  // for a turn at the gates, or for those ahead to land
	Replan     Activity = "replan" // for the planner to amend the plan, or to reshape a stuck task
	Person     Activity = "person"
	// Other is time that the log does not account for.
	Other Activity = "other"
)

// Works and Waits list the activities in the order in which a task meets them.
var (
	Works = []Activity{Planning, Agent, Checks, Review, Gates, Landing, Sync, Undo}
	Waits = []Activity{Dependency, Topic, Lease, Slot, Budget, Backoff, Provider, Worker, Group, Queue, Replan, Person, Other}
)

func (a Activity) isWork() bool { return slices.Contains(Works, a) }

// Doing is an activity and its details.
type Doing struct {
	Activity Activity `json:"activity"`
	// For is the task that is waited for, where there is one.
	For plan.ID `json:"for,omitempty"`
	// Attempt is set while an agent works. Cause is the reason for an attempt after the first.
	Attempt int       `json:"attempt,omitempty"`
	Cause   run.Cause `json:"cause,omitempty"`
	// Beside is a second activity at the same time: the gates, while the task is in review.
	Beside Activity `json:"beside,omitempty"`
	// Failed is true for gates, checks or a review that ended against the work. With Beside, either of the two did.
	Failed bool `json:"failed,omitempty"`
}

func (d Doing) String() string {
	switch {
	case d.Failed:
		d.Failed = false
		return d.String() + " (failed)"
	case d.Attempt > 1:
		return fmt.Sprintf("attempt %d after %s", d.Attempt, d.Cause)
	case d.Beside != "":
		return fmt.Sprintf("%s and %s", d.Activity, d.Beside)
	case d.For != "":
		return fmt.Sprintf("%s on %s", d.Activity, d.For)
	}
	return string(d.Activity)
}

// Span is a stretch of time spent on one thing.
type Span struct {
	Doing
	Start Duration `json:"start"`
	End   Duration `json:"end"`
}

// Length is how long the span lasts.
func (s Span) Length() Duration { return s.End - s.Start }

// timeline is spans in order, none overlapping.
type timeline []Span

func (t *timeline) extend(span Span) {
	if span.Activity == "" {
		return
	}
	if n := len(*t); n > 0 && (*t)[n-1].Doing == span.Doing && (*t)[n-1].End == span.Start {
		(*t)[n-1].End = span.End
		return
	}
	*t = append(*t, span)
}

// relabel gives another activity to the spans that were spent on one thing since a time.
func (t *timeline) relabel(since Duration, was, now Doing) {
	t.rewrite(since, func(d Doing) Doing {
		if was.Beside, now.Beside = d.Beside, d.Beside; d == was {
			return now
		}
		return d
	})
}

// markFailed marks the spans that were spent on an activity since a time.
func (t *timeline) markFailed(since Duration, activity Activity) {
	t.rewrite(since, func(d Doing) Doing {
		d.Failed = d.Failed || d.Activity == activity || d.Beside == activity
		return d
	})
}

// rewrite changes what was done since a time.
func (t *timeline) rewrite(since Duration, change func(Doing) Doing) {
	first := len(*t)
	for first > 0 && (*t)[first-1].End > since {
		first--
	}
	spans := slices.Clone((*t)[first:])
	*t = (*t)[:first]
	for _, span := range spans {
		if span.Start < since {
			t.extend(Span{span.Doing, span.Start, since})
		}
		t.extend(Span{change(span.Doing), max(span.Start, since), span.End})
	}
}

// timeOn returns the time that was spent on an activity.
func (t timeline) timeOn(activity Activity) (sum Duration) {
	for _, span := range t {
		if span.Activity == activity {
			sum += span.Length()
		}
	}
	return sum
}

// before returns the span that was under way just before a time, cut off there.
func (t timeline) before(at Duration) (Span, bool) {
	i, _ := slices.BinarySearchFunc(t, at, func(s Span, at Duration) int { return int(s.End - at) })
	if i == len(t) || t[i].Start >= at {
		return Span{}, false
	}
	return Span{t[i].Doing, t[i].Start, at}, true
}
