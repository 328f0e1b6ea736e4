package run

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// A taskList is a set of tasks, most urgent first. Events change it in place, so a rule that emits events in
// a loop must range over a copy.
type taskList []*Task

func (l *taskList) put(t *Task, belongs bool) {
	i, listed := slices.BinarySearchFunc(*l, t.rank, func(other *Task, rank int) int { return other.rank - rank })
	switch {
	case belongs && !listed:
		*l = slices.Insert(*l, i, t)
	case listed && !belongs && i == 0:
		*l = (*l)[1:] // This is the usual case, and it copies nothing.
	case listed && !belongs:
		*l = slices.Delete(*l, i, i+1)
	}
}

// taskIndex is derived from the tasks. It lets each rule look only at the tasks that it can affect, so that
// the cost of an event does not grow with the size of the plan.
type taskIndex struct {
	groups     map[string][]*Task // members in the order in which their changes are applied
	dependants map[plan.ID][]*Task

	open     taskList // not ended
	frontier taskList // pending, and perhaps able to start
	queued   taskList
	taken    taskList // not ended, and taken by a person
	// conditional holds the tasks of the frontier whose condition has not been evaluated yet.
	conditional taskList
	// active holds the tasks that are working, in review or ready, and the pending tasks that hold a lease,
	// wait for a lease or the planner, or are in a backoff. It holds a queued task only if something besides the gates can
	// send that task back.
	active taskList
}

// reindexTask puts a task that has changed on the right lists.
func (s *State) reindexTask(t *Task) {
	awaited := func(id plan.ID) bool {
		dependency := s.byID[id]
		return !dependency.unblocksDependants() && !landsWith(t, dependency) && (!s.Rules.Speculate || !dependency.submitted())
	}
	active := s.attemptJob(t) != nil
	switch t.Phase {
	case Pending:
		active = active || t.HoldsLease || t.leaseWaitSince > 0 || !t.NotBefore.IsZero() || t.Stuck != nil
	case InReview, Ready:
		active = true
	case Queued:
		active = len(t.Reads)+len(t.queried())+len(t.Work().Amends)+len(t.Latest().Ahead) > 0 || unreadMail(t) != nil
	default:
	}
	s.open.put(t, !t.Ended())
	frontier := t.Phase == Pending && !slices.ContainsFunc(t.Dependencies(), awaited)
	s.frontier.put(t, frontier)
	s.conditional.put(t, frontier && t.When != nil && t.AttemptCount() == 0 && t.Takeover == nil)
	s.taken.put(t, t.Takeover != nil && !t.Ended())
	s.queued.put(t, t.Phase == Queued)
	s.active.put(t, active)
}

// rebuildIndex derives the whole index. It runs when the graph of tasks changes.
func (s *State) rebuildIndex() {
	s.taskIndex = taskIndex{groups: map[string][]*Task{}, dependants: map[plan.ID][]*Task{}}
	specs := s.specs()
	for _, spec := range plan.Order(specs) {
		t := s.byID[spec.ID]
		if t.Group != "" && t.Merge != nil { // The change of a merge is its whole tree, so it can build on no other work.
			s.groups[t.Group] = slices.Insert(s.groups[t.Group], 0, t)
		} else if t.Group != "" {
			s.groups[t.Group] = append(s.groups[t.Group], t)
		}
		for _, id := range spec.DependsOn {
			s.dependants[id] = append(s.dependants[id], t)
		}
	}
	remaining := plan.ChainLengths(specs, s.Rules.ExpectedDuration)
	ranked := slices.Clone(s.Tasks)
	slices.SortStableFunc(ranked, func(a, b *Task) int { return cmp.Compare(remaining[b.ID], remaining[a.ID]) })
	for rank, t := range ranked {
		t.rank = rank
		s.reindexTask(t)
	}
}

func (s *State) reindexDependants(t *Task) {
	for _, dependant := range s.dependants[t.ID] {
		s.reindexTask(dependant)
	}
}
