package run

import (
	"cmp"
	"slices"
)

// dispatch starts every task that can start, longest remaining chain first.
func (d *decider) dispatch() {
	if !d.slotFree() {
		return
	}
	var startable []*Task
	for _, t := range d.open {
		if t.Phase == Pending && d.unblocked(t) && !t.NotBefore.After(d.now) {
			startable = append(startable, t)
		}
	}
	// Those who have had to wait for a lease go first, in turn, and nobody takes
	// a path that they wait for. So narrow leases cannot starve a wide one.
	slices.SortStableFunc(startable, func(a, b *Task) int {
		return cmp.Compare(uint64(a.leaseWaits-1), uint64(b.leaseWaits-1)) // zero wraps around, to last
	})
	claimants := d.holders()
	for _, t := range startable {
		if !d.slotFree() {
			return
		}
		if rival := d.rival(t, claimants); rival != nil {
			if t.leaseWaits == 0 {
				d.emit(t.ID, LeaseAwaited{Holder: rival.ID})
			}
			claimants = append(claimants, t)
		} else if hire, ok := d.hire(t.Role, d.agentFor(t)); ok {
			d.emit(t.ID, d.nextAttempt(t, hire))
			claimants = append(claimants, t)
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
	next := AttemptStarted{Hire: hire, Attempt: t.Attempts + 1, Onto: s.Head}
	for _, m := range s.earlierMembers(t) {
		next.Beneath = append(next.Beneath, m.Work.Change)
	}
	if len(t.Files()) > 0 {
		next.Carry = t.Work
	}
	return next
}

// earlierMembers returns those of t's group whose changes are laid beneath its own.
func (s *State) earlierMembers(t *Task) []*Task {
	members := s.members(t)
	return slices.DeleteFunc(members[:slices.Index(members, t)], func(m *Task) bool { return len(m.Files()) == 0 })
}
