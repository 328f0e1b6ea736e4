// Package report holds what all views of a run share: its status and summary, what it needs a person for,
// the wording of its events, its timelines and costs, and the digest of reviewers' findings. It does no I/O.
package report

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Log is a run's events, from the first.
type Log = iter.Seq2[run.Event, error]

// Report is where a run's time and tokens went.
type Report struct {
	ID    run.ID     `json:"id"`
	State run.Status `json:"state"`
	Live  bool       `json:"live"`
	// Took is how long the run has been live and awake. Stopped is the rest of the time between its first event and its
	// last, which no other field includes.
	Took    Duration `json:"seconds"`
	Stopped Duration `json:"stoppedSeconds"`
	// Chain decided the duration: each step could start only when the one before it ended.
	Chain []Step `json:"chain"`
	// Share sums all tasks and the run's own work. Its times can exceed Took, because tasks overlap, and so
	// do a task's reviews and gates.
	Share
	Gain
	Tasks []Task `json:"tasks"`
	// Own is the work that belongs to no task, such as planning and the final review, by role. The work that no agent
	// does, and the run's waits, have the name [TheRun]. Tasks and Own add up to Share.
	Own   []Role `json:"own,omitempty"`
	Roles []Role `json:"roles"`
	// Spans are the run's own: planning, the gates on the base, the final review.
	Spans []Span `json:"spans"`
}

// TheRun names what a run does by itself, beside the names of tasks and roles.
const TheRun = "the run"

// Share is what a part of the run has cost.
type Share struct {
	Time map[Activity]Duration `json:"time"`
	run.Account
	// Unreported is as in [Status].
	Unreported bool `json:"unreported,omitempty"`
	// Rework is the part of the cost that came from attempts after the first. An attempt that only goes on
	// after an outage, a limit or a person's work is not rework.
	Rework map[run.Cause]Rework `json:"rework"`
}

// Rework is the cost of repeated attempts.
type Rework struct {
	Attempts int      `json:"attempts"`
	Time     Duration `json:"seconds"`
	run.Account
}

// Plus returns the sum of both.
func (r Rework) Plus(more Rework) Rework {
	return Rework{r.Attempts + more.Attempts, r.Time + more.Time, r.Account.Plus(more.Account)}
}

// Task is one task's share, its reviews included, and its timeline.
type Task struct {
	ID       plan.ID   `json:"id"`
	Role     string    `json:"role"`
	State    run.Phase `json:"state"`
	Stopped  bool      `json:"stopped,omitempty"`
	Dropped  bool      `json:"dropped,omitempty"`
	Attempts int       `json:"attempts"`
	Share
	Spans []Span `json:"spans"`
}

// Role is the share of one role's tasks. A review counts for the reviewer's role.
type Role struct {
	Name string `json:"name"`
	Share
}

// Of returns the report on a run. For a live run, the report reaches to now. Of fails only if the log yields
// an error.
func Of(log Log, now time.Time) (Report, error) {
	t := NewTracker()
	if err := t.history.read(log); err != nil {
		return Report{}, err
	}
	return t.Report(now), nil
}

// Tracker follows a run, so that each further report reads only the new events.
type Tracker struct{ history *history }

// NewTracker returns the tracker of a run with no events yet.
func NewTracker() *Tracker { return &Tracker{newHistory()} }

// Record adds the run's next event.
func (t *Tracker) Record(e run.Event) { t.history.record(e) }

// Report is [Of] for the events so far.
func (t *Tracker) Report(now time.Time) Report {
	h := t.history.upTo(now)
	r := Report{
		ID: h.ID, State: h.Status(), Live: h.Live, Took: h.now, Stopped: Duration(h.Now.Sub(h.Began)) - t.history.now,
		Chain: h.chain(), Share: newShare(), Gain: h.gainSoFar(), Tasks: []Task{}, Spans: h.timeline(""),
	}
	byTask, byRole, own := shares[plan.ID]{}, shares[string]{}, shares[string]{}
	for _, j := range h.jobs {
		// A task's timeline has the time of its jobs. The run's own shows only one job at a time.
		if j.task == "" {
			r.addJob(j)
			own.of(cmp.Or(j.role, TheRun)).addJob(j)
		} else if j.role != "" {
			r.charge(j)
			byTask.of(j.task).charge(j)
		}
		if j.role != "" {
			byRole.of(j.role).addJob(j)
		}
	}
	for _, span := range r.Spans {
		if !span.Activity.isWork() {
			r.spend(span)
			own.of(TheRun).spend(span)
		}
	}
	for _, t := range h.Tasks {
		share, role, spans := byTask.of(t.ID), byRole.of(t.Role), h.timeline(t.ID)
		for _, span := range spans {
			r.spend(span)
			share.spend(span)
			if span.Activity != Agent && span.Activity != Review { // The loop over the jobs has counted those.
				role.spend(span)
			} else if span.Beside != "" {
				role.Time[span.Beside] += span.Length()
			}
		}
		state, _ := TaskState(h.State, t)
		r.Tasks = append(r.Tasks, Task{t.ID, t.Role, state, IsStopped(h.State, state), t.Dropped, t.AttemptsMade(), *share, spans})
	}
	r.Own, r.Roles = rolesOf(own), rolesOf(byRole)
	return r
}

func rolesOf(byName shares[string]) []Role {
	roles := []Role{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		roles = append(roles, Role{name, *byName[name]})
	}
	return roles
}

func newShare() Share { return Share{Time: map[Activity]Duration{}, Rework: map[run.Cause]Rework{}} }

type shares[K comparable] map[K]*Share

func (s shares[K]) of(key K) *Share {
	if s[key] == nil {
		s[key] = new(newShare())
	}
	return s[key]
}

func (s *Share) spend(span Span) {
	if s.Time[span.Activity] += span.Length(); span.Beside != "" {
		s.Time[span.Beside] += span.Length()
	}
}

// addJob adds a job's cost, and the time of its main work. The timelines have its waits.
func (s *Share) addJob(j *job) {
	s.charge(j)
	if worked := j.parts.timeOn(j.Activity); worked > 0 && j.Activity.isWork() {
		s.Time[j.Activity] += worked
	}
}

func (s *Share) charge(j *job) {
	s.Account, s.Unreported = s.Plus(j.bill), s.Unreported || j.unreported
	if j.Attempt <= 1 || j.Cause == run.ProviderFailed || j.Cause == run.HandedBack {
		return
	}
	s.Rework[j.Cause] = s.Rework[j.Cause].Plus(Rework{Attempts: 1, Time: j.parts.timeOn(Agent), Account: j.bill})
}
