package run

import (
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// ID names a run. It is safe as a file name and as one part of a git ref.
type ID string

// Branch is the name of the branch on which the run lands its work.
func (id ID) Branch() string { return "symphony/" + string(id) }

// State is the result of applying a run's events in order. Callers read it and never write to it.
type State struct {
	Created
	Rules Rules

	// Seq and Now are those of the last event.
	Seq int64
	Now time.Time
	// Began is the time of the first event. Worked is how much of the time budget the run had used by Now.
	Began  time.Time
	Worked time.Duration
	// Live is true while a process is working on the run.
	Live     bool
	PlanOnly bool
	// Halt is set while a live run is stopping. End is set once it has stopped.
	Halt *Halting
	End  Ended

	Assessment string
	Tasks      []*Task // in the plan's order
	Jobs       map[JobID]*Job
	Questions  []Question // about the run; a task holds its own question
	// asked has every question that the run or its tasks have had, in order.
	asked []*questionRecord
	// Notices are the texts of the notices that still hold, each once.
	Notices []string
	notices []Notice
	// Refusals are the sandbox's refusals since its settings last changed.
	Refusals []SandboxRefusal
	// Directions are all that people have told the run, in order.
	Directions []Direction
	directedAt int64 // the Seq of the latest direction that has words
	Amendments []*Amendment
	// formerGoals are the goals that edits have replaced.
	formerGoals []string
	// stoppedBeforeAmendment is how the run had stopped when the open amendment came. It is zero if the run was live.
	stoppedBeforeAmendment Ended
	// plannerMadePlan is true if the planner made the plan, and no person has edited it.
	plannerMadePlan bool
	plannerAsked    bool // The planner has asked its questions.
	reshapes        int  // It counts the tasks that have been stuck.
	// Answers counts the answers that people have given.
	Answers      int
	answersAtEnd int

	Head       change.Commit
	GateSet    GateSet
	Queue      []*Candidate
	Landings   []Landing
	baseWatch  baseWatch
	FlakyGates []string
	// recentFailures sets the queue's failures against its landings. recentWaste does the same for attempts that were
	// wasted by working ahead.
	recentFailures, recentWaste recentResults

	Ledger      Ledger
	slot        slot
	providers   map[string]provider // by agent
	Unusable    map[Subject]UnusableAnswers
	FinalReview FinalReview
	rounds      map[Subject]int // how often a role has been asked about each subject

	// Waivers are the findings that a person let through.
	Waivers []Waiver
	// WaivedFindings are those of them that came from reviewers. The list only grows, so their numbers stay.
	WaivedFindings []WaivedFinding
	arbitrated     map[string]bool // by a clash's key

	External External

	Compensating bool
	Topics       map[string]Publication
	Decisions    []TeamDecision
	Effects      map[string]*Effect // by key

	// badTransition is set by an event that changed a phase against the table of transitions.
	badTransition error

	byID map[plan.ID]*Task
	taskIndex
}

// NewState returns the state before a run's first event.
func NewState() *State {
	return &State{
		Jobs:        map[JobID]*Job{},
		Ledger:      Ledger{ByRole: map[string]Account{}, Reporting: map[string]bool{}, byDay: map[day]Usage{}},
		providers:   map[string]provider{},
		Unusable:    map[Subject]UnusableAnswers{},
		FinalReview: FinalReview{Reviews: map[string]Review{}},
		rounds:      map[Subject]int{},
		arbitrated:  map[string]bool{},
		Topics:      map[string]Publication{},
		Effects:     map[string]*Effect{},
		byID:        map[plan.ID]*Task{},
	}
}

// Apply adds the log's next event to the state.
func (s *State) Apply(e Event) {
	if s.clockRuns() {
		s.Worked += e.Time.Sub(s.Now)
	}
	s.Seq, s.Now = e.Seq, e.Time
	e.Body.apply(s, e)
	s.dropObsoleteNotices(e)
	if t := s.byID[e.Task]; t != nil {
		s.reindexTask(t)
	}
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
	return nil, refuse("run %s has no task %q%s; its tasks are: %s", s.ID, id, document.Suggest(string(id), names), english.List(names))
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

func (s *State) tasks(ids []plan.ID) (tasks []*Task) {
	for _, id := range ids {
		tasks = append(tasks, s.byID[id])
	}
	return tasks
}

func ids(tasks []*Task) []plan.ID {
	var out []plan.ID
	for _, t := range tasks {
		out = append(out, t.ID)
	}
	return out
}
