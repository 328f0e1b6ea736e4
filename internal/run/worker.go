package run

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// JobTaken records which machine does a job, if several machines share a store. An agent's job is taken just
// before the agent starts, so a job that was never taken has cost nothing.
type JobTaken struct {
	Job    JobID  `json:"job"`
	Worker string `json:"worker"`
}

func (b JobTaken) decide(d *decider) error {
	j, err := d.job(b.Job)
	switch {
	case err != nil || j.Worker == b.Worker:
		return err
	case j.Worker != "":
		return ErrLate
	}
	d.emit(j.Task, b)
	return nil
}

func (b JobTaken) apply(s *State, e Event) {
	j := s.Jobs[b.Job]
	if j.Worker = b.Worker; is[AttemptStarted](j) {
		s.byID[e.Task].Latest().Author.Worker = b.Worker
	}
}

// JobLost records that the machine with a job has stopped sending heartbeats. The job ends here, so any
// later result from that machine is refused. An attempt ends as after a crash, with its last live snapshot
// as its work. Any other job is forgotten, and the rules decide again.
type JobLost struct {
	Job    JobID  `json:"job"`
	Worker string `json:"worker"`
}

func (b JobLost) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	d.emit(j.Task, b)
	if j.Worker == "" || !runsAgent(j) {
		return JobDropped{Job: j.ID}.decide(d)
	}
	turn := Turn{Ending: Crashed, Detail: fmt.Sprintf("its machine, %s, fell silent; what it wrote after its last snapshot stays there", b.Worker)}
	order, isAttempt := j.Order.(AttemptStarted)
	if !isAttempt {
		return RoleAnswered{Job: j.ID, Turn: turn}.decide(d)
	}
	nothing := &Work{Change: change.Change{Before: order.Onto, After: order.Onto}}
	return AttemptEnded{Job: j.ID, Turn: turn, Work: *cmp.Or(d.byID[j.Task].Latest().LiveSnapshot, order.Carry, nothing)}.decide(d)
}

func (JobLost) apply(*State, Event) {}

// JobRunning reports whether a job has not ended, and does not wait for a person.
func (s *State) JobRunning(id JobID) bool { return s.Jobs[id] != nil && !s.Jobs[id].stalled }

// Commits returns the commits that an input or the body of an event names, at any depth. Another machine
// needs them before it can act on that message.
func Commits(message any) []change.Commit {
	found := appendCommits(nil, reflect.ValueOf(message))
	slices.Sort(found)
	return slices.Compact(found)
}

func appendCommits(found []change.Commit, v reflect.Value) []change.Commit {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[change.Commit]() && v.Len() > 0 {
			found = append(found, change.Commit(v.String()))
		}
	case reflect.Pointer:
		found = appendCommits(found, v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			found = appendCommits(found, field)
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			found = appendCommits(found, item)
		}
	default:
	}
	return found
}
