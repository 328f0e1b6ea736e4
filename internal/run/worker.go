package run

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// JobTaken says which machine does a job, where several share a store. An agent's
// job is taken just before the agent starts, so one that is not has cost nothing.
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

// JobLost says that the machine with a job has fallen silent. The job ends here, so
// whatever that machine says of it later is refused. An attempt ends as after a
// crash, with its last snapshot for its work; any other job is decided afresh.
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
	order, attempts := j.Order.(AttemptStarted)
	if !attempts {
		return RoleAnswered{Job: j.ID, Turn: turn}.decide(d)
	}
	nothing := &Work{Change: change.Change{Before: order.Onto, After: order.Onto}}
	return AttemptEnded{Job: j.ID, Turn: turn, Work: *cmp.Or(d.byID[j.Task].Latest().LiveSnapshot, order.Carry, nothing)}.decide(d)
}

func (JobLost) apply(*State, Event) {}

// JobRunning says that a job has not ended, and does not wait for a person.
func (s *State) JobRunning(id JobID) bool { return s.Jobs[id] != nil && !s.Jobs[id].stalled }

// Commits returns those that an input or the body of an event names, at any
// depth. They are what another machine needs before it can act on it.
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
