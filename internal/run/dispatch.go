package run

import (
	"cmp"
	"iter"
	"slices"
)

// dispatch starts the most urgent task that can start.
func (d *decider) dispatch() {
	if !d.slotFree() {
		return
	}
	// A task may not take a path that a task ahead of it is waiting for. Otherwise tasks with small leases
	// could starve a task with a large lease.
	var waiting []*Task
	for t := range d.dispatchOrder() {
		if !d.unblocked(t) {
			continue
		}
		if t.NotBefore.After(d.now) {
			d.blockers.backoff = true
		} else if blocker := d.leaseBlocker(t, waiting); blocker != nil {
			if t.leaseWaitSince == 0 {
				d.emit(t.ID, LeaseAwaited{Holder: blocker.ID})
			}
			waiting = append(waiting, t)
		} else if reservation, ok := d.reserve(t.ID, t.Role, d.agentFor(t), d.Ledger.HighestAttemptCost); ok {
			attempt := d.StartOf(t)
			attempt.Reservation = reservation
			d.emit(t.ID, attempt)
			return
		}
	}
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

// StartOf returns what an attempt at t would start from now.
func (s *State) StartOf(t *Task) AttemptStarted {
	next := AttemptStarted{Attempt: t.AttemptCount() + 1, Onto: s.Head, Merge: t.Merge}
	next.TurnedAway = t.AttemptCount() - t.AttemptsMade()
	for _, m := range s.tasksToBuildOn(t) {
		next.BuildsOn = append(next.BuildsOn, m.change())
	}
	if len(t.Files()) > 0 || t.Work() != nil && t.Work().any() {
		next.Carry = t.Work()
	}
	return next
}
