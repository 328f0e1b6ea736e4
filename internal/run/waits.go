package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Waits holds what a task waits for, in addition to what its plan says.
type Waits struct {
	// AddedDependencies are the tasks that its agent added.
	AddedDependencies []plan.ID
	// BlockedBy are the tasks that hold paths which it claimed, or that it gives way to after a clash. They are
	// also the holders whose work its latest attempt started on.
	BlockedBy []plan.ID
	// Topics are those that its agent asked to wait for.
	Topics []string
	// NotBefore is the end of its backoff.
	NotBefore time.Time

	topicsWaived   bool  // A person told it to go on without its topics.
	leaseWaitSince int64 // the Seq at which another task's lease first kept it from starting
}

// unblocked reports whether t waits for no task, topic, planner or person, and the job of its last attempt has ended.
func (s *State) unblocked(t *Task) bool {
	return t.Question == nil && t.Stuck == nil && t.Takeover == nil && len(s.WaitsFor(t)) == 0 && len(s.missingTopics(t)) == 0 && s.attemptJob(t) == nil
}

// WaitsFor lists the tasks that keep t from starting. It is empty if t may work ahead of all that it awaits.
func (s *State) WaitsFor(t *Task) []plan.ID {
	if awaited := s.awaited(t); len(awaited) > 0 && s.aheadOf(t, awaited) == nil {
		return ids(awaited)
	}
	return nil
}

// FirstAwaited returns the first task of [State.WaitsFor], or "". It is quick for most tasks of a large plan, since
// no task can work ahead of a dependency that is pending.
func (s *State) FirstAwaited(t *Task) plan.ID {
	for _, id := range t.DependsOn {
		dependency := s.byID[id]
		if dependency.unblocksDependants() {
			continue
		}
		if dependency.Phase == Pending {
			return id
		}
		break
	}
	if tasks := s.WaitsFor(t); len(tasks) > 0 {
		return tasks[0]
	}
	return ""
}

// awaited returns the tasks that t waits for, unless it works ahead. A member of its group need only be ready.
func (s *State) awaited(t *Task) []*Task {
	return slices.DeleteFunc(s.startsAfter(t), func(p *Task) bool { return landsWith(t, p) && p.Phase == Ready })
}

// validateWait refuses to let t wait for other, if that would be a deadlock. Tasks that have ended count too,
// since they can be restored.
func (s *State) validateWait(t, other *Task) error {
	visited := map[*Task]bool{}
	var path []string
	var leadsBack func(from, to *Task) bool
	leadsBack = func(from, to *Task) bool {
		// A task that waits for a member of another group waits for that whole group.
		next := []*Task{to}
		if to.Group != "" && !landsWith(from, to) {
			next = s.groups[to.Group]
		}
		for _, n := range next {
			if visited[n] {
				continue
			}
			visited[n] = true
			path = append(path, string(n.ID))
			if n == t || slices.ContainsFunc(slices.Concat(n.Dependencies(), n.BlockedBy), func(id plan.ID) bool { return leadsBack(n, s.byID[id]) }) {
				return true
			}
			path = path[:len(path)-1]
		}
		return false
	}
	if !leadsBack(t, other) {
		return nil
	}
	return refuse("that wait would never end, since each of these waits for the next: %s → %s. Go on without it, or send mail to agree on another way",
		t.ID, strings.Join(path, " → "))
}

// park ends a working task's attempt, so that the task waits without a slot, a workspace or a lease.
func (d *decider) park(t *Task, why string) {
	d.sendBack(t, Setback{Cause: Parking, Summary: why})
}

// parkWaiting takes the lease from a task that was sent back and cannot start, because the task that it
// waits for may need those paths.
func (d *decider) parkWaiting() {
	for _, t := range d.active {
		if t.Phase != Pending || !t.HoldsLease {
			continue
		}
		if why := d.whyWaiting(t); why != "" {
			d.emit(t.ID, Parked{Why: why})
			return
		}
	}
}

// whyWaiting says which task, topic or agent a pending task waits for. It returns "" if there is none.
func (s *State) whyWaiting(t *Task) string {
	if tasks := s.WaitsFor(t); len(tasks) > 0 {
		return "waits for " + english.List(tasks)
	}
	if topics := s.missingTopics(t); len(topics) > 0 {
		return "waits for the topic " + english.List(topics)
	}
	if agent := s.agentFor(t); s.allDenied(agent) {
		return fmt.Sprintf("waits for agent %q to be fixed", agent)
	}
	return ""
}

// Parked records that a task gave up its lease while it waits.
type Parked struct {
	Why string `json:"why"`
}

func (Parked) apply(s *State, e Event) { s.byID[e.Task].HoldsLease = false }

// WhyPending says why a pending task has not started, or returns "" if it only waits for its turn.
func (s *State) WhyPending(t *Task) string {
	if t.Stuck != nil {
		return "waits for the planner to reshape it: " + t.Stuck.Text
	}
	if wait := s.whyWaiting(t); wait != "" {
		return wait
	}
	if s.OpenAmendment() != nil {
		return "waits for the amended plan"
	}
	if t.leaseWaitSince > 0 {
		return "waits for its lease"
	}
	if agent := s.agentFor(t); s.Live && s.PauseOf(agent) != nil && s.FallbackOf(agent) == "" {
		return fmt.Sprintf("waits for the provider of agent %q", agent)
	}
	if len(t.Setbacks) > 0 {
		return t.Setbacks[len(t.Setbacks)-1].Summary
	}
	return ""
}

// WhyNotQueued says why a task that is ready has not entered the merge queue.
func (s *State) WhyNotQueued(t *Task) string { return s.whyGroupWaits(s.GroupOf(t)) }

// LandsAfter lists the unlanded tasks that t's latest attempt has worked ahead of, and that must land first.
func (s *State) LandsAfter(t *Task) []plan.ID { return ids(s.landsAfter(t)) }
