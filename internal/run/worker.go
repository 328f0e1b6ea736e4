package run

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// Taken says which machine does a job, where several share a store. An agent's
// job is taken just before the agent starts, so one that is not has cost nothing.
type Taken struct {
	Job    JobID  `json:"job"`
	Worker string `json:"worker"`
}

func (b Taken) decide(d *decider) error {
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

func (b Taken) apply(s *State, e Event) {
	j := s.Jobs[b.Job]
	if j.Worker = b.Worker; is[AttemptStarted](j) {
		s.byID[e.Task].Worker = b.Worker
	}
}

// Lost says that the machine with a job has fallen silent. The job ends here, so
// whatever that machine says of it later is refused. An attempt ends as after a
// crash, with its last snapshot for its work; any other job is decided afresh.
type Lost struct {
	Job    JobID  `json:"job"`
	Worker string `json:"worker"`
}

func (b Lost) decide(d *decider) error {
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
		return ConsultEnded{Job: j.ID, Turn: turn}.decide(d)
	}
	nothing := &Work{Change: Change{Before: order.Onto, After: order.Onto}}
	return AttemptEnded{Job: j.ID, Turn: turn, Work: *cmp.Or(d.byID[j.Task].Glimpse, order.Carry, nothing)}.decide(d)
}

func (Lost) apply(*State, Event) {}

// AtWork says that a job has not ended, and does not wait for a person.
func (s *State) AtWork(id JobID) bool { return s.Jobs[id] != nil && !s.Jobs[id].stalled }

// Commits returns those that an input or the body of an event names, at any
// depth. They are what another machine needs before it can act on it.
func Commits(message any) []Commit {
	found := appendCommits(nil, reflect.ValueOf(message))
	slices.Sort(found)
	return slices.Compact(found)
}

func appendCommits(found []Commit, v reflect.Value) []Commit {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[Commit]() && v.Len() > 0 {
			found = append(found, Commit(v.String()))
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
