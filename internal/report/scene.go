package report

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// scene describes what the run and each task are doing between two moments.
type scene struct {
	*history
	working  map[plan.ID]Doing
	slotFree bool
	// held is set if the whole run waits for a person.
	held bool
}

func (h *history) scene() scene {
	s := scene{history: h, working: map[plan.ID]Doing{}}
	agents := 0
	for _, id := range h.runningInOrder() {
		j, order := h.running[id], h.Jobs[id]
		if order.Reservation.Agent != "" {
			agents++
		}
		if j.Activity == Gates && order.Stop != "" {
			continue // Nobody waits for the result of these gates.
		}
		// The run's own timeline shows the planner or a reviewer, rather than gates that run at the same time.
		if _, busy := s.working[j.task]; !busy || j.role != "" {
			s.working[j.task] = h.doing(id)
		}
	}
	for _, c := range h.Queue {
		for _, member := range c.Tasks {
			if doing, busy := s.working[c.Tasks[0]]; busy {
				s.working[member] = doing
			}
		}
	}
	s.slotFree = agents < h.Rules.Parallel
	s.held = h.WaitsForPerson()
	return s
}

func (s scene) ofRun() Doing {
	switch doing, busy := s.working[""]; {
	case busy:
		return doing
	case len(s.Questions) > 0:
		return Doing{Activity: Person}
	case len(s.PausedAgents()) > 0 && len(s.running) == 0:
		return Doing{Activity: Provider}
	}
	return Doing{}
}

func (s scene) of(t *run.Task) Doing {
	if doing, busy := s.working[t.ID]; busy {
		return doing
	}
	switch {
	case t.Ended(), s.Halt != nil, s.Compensating:
		return Doing{}
	case t.Question != nil:
		return Doing{Activity: Person}
	case t.Stuck != nil:
		return Doing{Activity: Replan}
	case t.Phase == run.Pending:
		return s.ofPending(t)
	case s.held:
		return Doing{Activity: Person}
	case s.OpenAmendment() != nil:
		return Doing{Activity: Replan}
	case t.Phase == run.InReview:
		return s.awaitingAgent(len(s.PausedAgents()) > 0)
	case t.Phase == run.Ready:
		return s.ofReady(t)
	}
	return Doing{Activity: Queue}
}

func (s scene) ofPending(t *run.Task) Doing {
	if waits := s.WaitsFor(t); len(waits) > 0 {
		if slices.Contains(t.BlockedBy, waits[0]) {
			return Doing{Activity: Lease, For: waits[0]}
		}
		return Doing{Activity: Dependency, For: waits[0]}
	}
	unpublished := func(topic string) bool { return s.Topics[topic].Task == "" }
	agent := s.Rules.Roles[t.Role].Agent
	paused := s.PauseOf(agent) != nil && s.FallbackOf(agent) == ""
	holder := s.Task(s.holders[t.ID])
	switch {
	case slices.ContainsFunc(t.WaitFor, unpublished), slices.ContainsFunc(t.Topics, unpublished):
		return Doing{Activity: Topic}
	case s.held, slices.ContainsFunc(s.Questions, func(q run.Question) bool { return q.Agent == agent }):
		return Doing{Activity: Person}
	case s.OpenAmendment() != nil:
		return Doing{Activity: Replan}
	case t.NotBefore.After(s.Now):
		return Doing{Activity: Backoff}
	case holder != nil && holder.HoldsLease:
		return Doing{Activity: Lease, For: holder.ID}
	case holder != nil && s.slotFree && !paused: // The log names only the first holder that blocked the task.
		return Doing{Activity: Lease}
	}
	return s.awaitingAgent(paused)
}

// awaitingAgent returns what a task waits for when it lacks only an agent.
func (s scene) awaitingAgent(paused bool) Doing {
	switch {
	case paused:
		return Doing{Activity: Provider}
	case !s.slotFree:
		return Doing{Activity: Slot}
	case s.Rules.Hosted: // Other runs may have the host's slots.
		return Doing{Activity: Slot}
	}
	return Doing{Activity: Budget}
}

func (s scene) ofReady(t *run.Task) Doing {
	for _, m := range s.Tasks {
		if t.Group != "" && m.Group == t.Group && m.Phase != run.Ready && m.Phase != run.Done && m.Phase != run.Degraded {
			return Doing{Activity: Group, For: m.ID}
		}
	}
	return Doing{Activity: Lease}
}
