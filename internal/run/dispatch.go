package run

import (
	"cmp"
	"iter"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// dispatch starts the most urgent task that can start.
func (d *decider) dispatch() {
	if !d.slotFree() {
		return
	}
	// Nobody takes a path that one before it in line waits for. So narrow leases
	// cannot starve a wide one.
	var waiting []*Task
	for t := range d.line() {
		if !d.unblocked(t) {
			continue
		}
		if t.NotBefore.After(d.now) {
			d.hindered.backoff = true
		} else if rival := d.rival(t, waiting); rival != nil {
			if t.leaseWaits == 0 {
				d.emit(t.ID, LeaseAwaited{Holder: rival.ID})
			}
			waiting = append(waiting, t)
		} else if hire, ok := d.hire(t.Role, d.agentFor(t), d.Ledger.Dearest); ok {
			d.emit(t.ID, d.nextAttempt(t, hire))
			return
		}
	}
}

// line yields the pending tasks that have had to wait for a lease, in turn, and
// then the others, longest remaining chain first.
func (s *State) line() iter.Seq[*Task] {
	waiters := slices.DeleteFunc(slices.Clone(s.active), func(t *Task) bool { return t.leaseWaits == 0 })
	slices.SortFunc(waiters, func(a, b *Task) int { return cmp.Compare(a.leaseWaits, b.leaseWaits) })
	return func(yield func(*Task) bool) {
		for _, t := range waiters {
			if !yield(t) {
				return
			}
		}
		for _, t := range s.frontier {
			if t.leaseWaits == 0 && !yield(t) {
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

func (s *State) nextAttempt(t *Task, hire Hire) AttemptStarted {
	next := AttemptStarted{Hire: hire, Attempt: t.Attempts + 1, Onto: s.Head, Merge: t.Merge}
	for _, m := range s.earlierMembers(t) {
		next.Beneath = append(next.Beneath, m.Work.Change)
	}
	if len(t.Files()) > 0 || t.Work != nil && t.Work.any() {
		next.Carry = t.Work
	}
	return next
}

// earlierMembers returns those of t's group whose changes are laid beneath its own.
func (s *State) earlierMembers(t *Task) []*Task {
	members := s.members(t)
	return slices.DeleteFunc(members[:slices.Index(members, t)], func(m *Task) bool { return len(m.Files()) == 0 })
}

func (s *State) workBeneath(t *Task) map[plan.ID]Work {
	beneath := map[plan.ID]Work{}
	for _, m := range s.earlierMembers(t) {
		beneath[m.ID] = *m.Work
	}
	return beneath
}
