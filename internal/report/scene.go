package report

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// scene describes what the run and each task are doing between two moments.
type scene struct {
	*history
	working map[plan.ID]Doing
	// asksHost is set while the run waits for its host to grant a slot. slotFree is false then, and also if the
	// run's own slots are taken.
	asksHost, slotFree bool
	// held is set if the whole run waits for a person.
	held bool
}

func (h *history) scene() scene {
	s := scene{history: h, working: map[plan.ID]Doing{}}
	agents, withoutAgent := 0, map[plan.ID]Doing{}
	for _, id := range h.runningInOrder() {
		j, order := h.running[id], h.Jobs[id]
		if order.Reservation.Agent != "" {
			agents++
		}
		_, busy := withoutAgent[j.task]
		switch {
		case j.role != "":
			s.working[j.task] = h.doing(id)
		case j.Activity == Gates && order.Stop != "": // Nobody waits for the result of these gates.
		case !busy:
			withoutAgent[j.task] = h.doing(id)
		}
	}
	for _, c := range h.Queue {
		for _, member := range c.Tasks {
			if doing, busy := withoutAgent[c.Tasks[0]]; busy {
				withoutAgent[member] = doing
			}
		}
	}
	// An agent's turn comes first. A task's timeline shows its gates beside the turn, and the run's own leaves them out.
	for task, doing := range withoutAgent {
		if turn, busy := s.working[task]; !busy {
			s.working[task] = doing
		} else if task != "" && doing.Activity == Gates {
			turn.Beside = Gates
			s.working[task] = turn
		}
	}
	s.asksHost = h.Rules.Hosted && h.SharedUsage(h.Now).Request != nil
	s.slotFree = agents < h.Rules.Parallel && !s.asksHost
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
	case s.asksHost && s.Status() != run.RunExecuting: // for the planner or the final review
		return Doing{Activity: Slot}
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
	}
	return s.ofReviewed(t)
}

func (s scene) ofPending(t *run.Task) Doing {
	if first := s.FirstAwaited(t); first != "" {
		return awaiting(t, first)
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
	// A task that could work ahead may lack a lease or spare budget for that. It then waits as any other does.
	for _, id := range slices.Concat(t.Dependencies(), t.BlockedBy) {
		if other := s.Task(id); s.slotFree && !paused && !other.Ended() && (t.Group == "" || other.Group != t.Group) {
			return awaiting(t, id)
		}
	}
	return s.awaitingAgent(paused)
}

// awaiting returns the wait of a task for one that it comes after.
func awaiting(t *run.Task, other plan.ID) Doing {
	if slices.Contains(t.BlockedBy, other) {
		return Doing{Activity: Lease, For: other}
	}
	return Doing{Activity: Dependency, For: other}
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

// ofReviewed returns what a task waits for once its work has every verdict.
func (s scene) ofReviewed(t *run.Task) Doing {
	for _, m := range s.GroupOf(t) {
		if m.Phase != t.Phase {
			return Doing{Activity: Group, For: m.ID}
		}
	}
	var beneath plan.ID
	if tasks := s.LandsAfter(t); len(tasks) > 0 {
		beneath = tasks[0]
	}
	switch {
	case t.Phase == run.Queued:
		return Doing{Activity: Queue, For: beneath}
	case beneath != "":
		return awaiting(t, beneath)
	}
	return Doing{Activity: Lease}
}
