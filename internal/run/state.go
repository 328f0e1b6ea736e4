package run

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

// ID names a run. It is safe as a file name and as one part of a git ref.
type ID string

// Branch is the name of the branch on which the run lands its work.
func (id ID) Branch() string { return "symphony/" + string(id) }

// State is a run's log, folded. Callers read it and never write to it.
type State struct {
	Created
	Rules Rules

	// Seq and Now are those of the last event.
	Seq int64
	Now time.Time
	// Began is the time of the first event, and Worked how long the run has been live.
	Began  time.Time
	Worked time.Duration
	// Live says that a process is working on the run.
	Live     bool
	PlanOnly bool
	// Halt is set while a live run winds down, and End once it has.
	Halt *Halting
	End  Ended

	Assessment string
	Tasks      []*Task // in the plan's order
	Jobs       map[JobID]*Job
	Questions  []Question // the run's own; each task holds its own too
	Notices    []string

	Head     Commit
	Bar      Bar
	Queue    []*Candidate
	Landings []Landing
	Flakes   []string

	Ledger    Ledger
	Throttles map[string]Throttle // by agent
	Repairs   map[Subject]Repair
	Final     Final

	Compensating bool
	Topics       map[string]Publication
	Decisions    []Note
	Effects      map[string]*Effect // by key

	byID   map[plan.ID]*Task
	groups map[string][]*Task // members in the order in which their changes are laid
	// open holds the tasks that have not ended, most urgent first. The rules
	// look only at these, so their cost does not grow with finished work.
	open []*Task
}

// NewState returns the state before a run's first event.
func NewState() *State {
	return &State{
		Jobs:      map[JobID]*Job{},
		Ledger:    Ledger{ByRole: map[string]Account{}, Reporting: map[string]bool{}},
		Throttles: map[string]Throttle{},
		Repairs:   map[Subject]Repair{},
		Topics:    map[string]Publication{},
		Effects:   map[string]*Effect{},
		byID:      map[plan.ID]*Task{},
	}
}

// Apply folds the log's next event into the state.
func (s *State) Apply(e Event) {
	if s.Live {
		s.Worked += e.Time.Sub(s.Now)
	}
	s.Seq, s.Now = e.Seq, e.Time
	e.Body.apply(s, e)
}

// Task returns the task with that id, or nil.
func (s *State) Task(id plan.ID) *Task { return s.byID[id] }

// Lookup returns the task that a person or an agent named.
func (s *State) Lookup(id plan.ID) (*Task, error) {
	if t := s.byID[id]; t != nil {
		return t, nil
	}
	names := make([]string, len(s.Tasks))
	for i, t := range s.Tasks {
		names[i] = string(t.ID)
	}
	return nil, refuse("run %s has no task %q%s; its tasks are: %s", s.ID, id, document.Suggest(string(id), names), List(names))
}

// Plan returns the run's tasks as a plan.
func (s *State) Plan() plan.Plan {
	p := plan.Plan{Goal: s.Goal, Assessment: s.Assessment}
	for _, t := range s.Tasks {
		if !t.Dropped {
			p.Tasks = append(p.Tasks, t.spec())
		}
	}
	return p
}

func (s *State) specs() []plan.Task {
	specs := make([]plan.Task, len(s.Tasks))
	for i, t := range s.Tasks {
		specs[i] = t.spec()
	}
	return specs
}

// reindex derives the orders of tasks. It runs when the set of tasks changes.
func (s *State) reindex() {
	specs := s.specs()
	s.groups = map[string][]*Task{}
	for _, spec := range plan.Order(specs) {
		if spec.Group != "" {
			s.groups[spec.Group] = append(s.groups[spec.Group], s.byID[spec.ID])
		}
	}
	remaining := plan.Remaining(specs, plan.Task.Cost)
	s.open = slices.DeleteFunc(slices.Clone(s.Tasks), (*Task).Ended)
	slices.SortStableFunc(s.open, func(a, b *Task) int { return int(remaining[b.ID] - remaining[a.ID]) })
}

// members returns the tasks that land together with t, t included.
func (s *State) members(t *Task) []*Task {
	if t.Group == "" {
		return []*Task{t}
	}
	return slices.DeleteFunc(slices.Clone(s.groups[t.Group]), func(m *Task) bool { return m != t && m.settled() })
}

func ids(tasks []*Task) []plan.ID {
	out := make([]plan.ID, len(tasks))
	for i, t := range tasks {
		out[i] = t.ID
	}
	return out
}
