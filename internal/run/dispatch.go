package run

import (
	"cmp"
	"iter"
	"slices"
)

// dispatch starts the most urgent task that can start. If there is none, it lets a task work ahead.
func (d *decider) dispatch() {
	if !d.slotFree() {
		return
	}
	// A task may not take a path that a task ahead of it is waiting for. Otherwise tasks with small leases
	// could starve a task with a large lease.
	var waiting, early []*Task
	holders, before := map[*Task][]*Task{}, d.Seq
	for t := range d.dispatchOrder() {
		if !d.unblocked(t) {
			continue
		}
		if t.NotBefore.After(d.now) {
			d.blockers.backoff = true
			continue
		}
		switch holders[t] = d.leaseBlockers(t, waiting); {
		case len(d.awaited(t)) > 0:
			early = append(early, t)
		case len(holders[t]) > 0:
			if t.leaseWaitSince == 0 {
				d.emit(t.ID, LeaseAwaited{Holder: holders[t][0].ID})
			}
			waiting, early = append(waiting, t), append(early, t)
		case d.start(t, d.StartOf(t)):
			return
		}
	}
	if d.Seq == before { // Otherwise a task has just begun to wait for its lease, and the next pass puts it first.
		d.dispatchAhead(early, holders)
	}
}

// dispatchAhead starts the first of the tasks that can work ahead, unless other work lacks budget or a slot.
func (d *decider) dispatchAhead(tasks []*Task, holders map[*Task][]*Task) {
	if d.blockers.budget != "" || d.blockers.slot != nil {
		return
	}
	for _, t := range tasks {
		if attempt, ok := d.earlyStart(t, d.awaited(t), holders[t]); ok && d.start(t, attempt) {
			return
		}
	}
	if d.blockers.slot != nil {
		d.blockers.slot.Spare = true
	}
}

// start starts an attempt, if its agent may start now.
func (d *decider) start(t *Task, attempt AttemptStarted) (started bool) {
	if attempt.Reservation, started = d.reserve(t.ID, t.Role, d.agentFor(t), d.Ledger.HighestAttemptCost); started {
		d.emit(t.ID, attempt)
	}
	return started
}

// dispatchOrder yields the pending tasks that have waited for a lease, longest wait first. It then yields
// the others, starting with the one that has the longest chain of work after it.
func (s *State) dispatchOrder() iter.Seq[*Task] {
	waiters := slices.DeleteFunc(slices.Clone(s.active), func(t *Task) bool { return t.leaseWaitSince == 0 })
	slices.SortFunc(waiters, func(a, b *Task) int { return cmp.Compare(a.leaseWaitSince, b.leaseWaitSince) })
	return func(yield func(*Task) bool) {
		for _, t := range waiters {
			if !yield(t) {
				return
			}
		}
		for _, t := range s.frontier {
			if t.leaseWaitSince == 0 && !yield(t) {
				return
			}
		}
	}
}

func (s *State) slotFree() bool { return s.countJobs(runsAgent) < s.Rules.Parallel }

func (s *State) agentFor(t *Task) string {
	role := s.Rules.Roles[t.Role]
	if t.failures > 0 && t.failures >= t.Retries {
		return cmp.Or(role.LastAgent, role.Agent)
	}
	return role.Agent
}

// StartOf returns what an attempt at t would start from now. Of the unlanded work outside t's group, it has only
// what the group's files were written on.
func (s *State) StartOf(t *Task) AttemptStarted {
	needless := func(p *Task) bool {
		return p.Phase == Compensated || !slices.ContainsFunc(s.GroupOf(t), func(m *Task) bool { return m.LastEnded().BuildsOn[p.ID] != nil })
	}
	return s.startOn(t, slices.DeleteFunc(s.beneath(t, s.startsAfter(t)), needless))
}

func (s *State) startOn(t *Task, beneath []*Task) AttemptStarted {
	next := AttemptStarted{Attempt: t.AttemptCount() + 1, Onto: s.Head, Merge: t.Merge}
	next.TurnedAway = t.AttemptCount() - t.AttemptsMade()
	for _, p := range s.tasksToBuildOn(t, beneath) {
		next.BuildsOn = append(next.BuildsOn, p.change())
	}
	if len(t.Files()) > 0 || t.Work() != nil && t.Work().any() {
		next.Carry = t.Work()
	}
	return next
}
