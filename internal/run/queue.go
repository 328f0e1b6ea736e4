package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Candidate is work in the merge queue. It becomes one commit.
type Candidate struct {
	// Tasks is one task, or a group. It is empty for the revert of a compensation.
	Tasks []plan.ID

	// These fields describe one verification, on top of the commit onto. They are reset if that commit changes.
	job        JobID
	onto       change.Commit
	generation int
	commit     change.Commit
	gateFailed bool
	result     *VerifyEnded
	landing    bool
}

func (c *Candidate) reset() { *c = Candidate{Tasks: c.Tasks} }

// lead returns the task under which the candidate's events are logged.
func (c *Candidate) lead() plan.ID {
	if len(c.Tasks) == 0 {
		return ""
	}
	return c.Tasks[0]
}

// likelyToFail reports whether the candidates behind this one should be built without it.
func (c *Candidate) likelyToFail() bool {
	if c.result != nil {
		return c.result.Setback != nil
	}
	return c.gateFailed
}

func (s *State) candidateWhere(match func(*Candidate) bool) *Candidate {
	if i := slices.IndexFunc(s.Queue, match); i >= 0 {
		return s.Queue[i]
	}
	return nil
}

func (s *State) candidateOf(t *Task) *Candidate {
	return s.candidateWhere(func(c *Candidate) bool { return slices.Contains(c.Tasks, t.ID) })
}

func (s *State) candidateLedBy(id plan.ID) *Candidate {
	return s.candidateWhere(func(c *Candidate) bool { return c.lead() == id })
}

func (s *State) candidateFor(job JobID) *Candidate {
	return s.candidateWhere(func(c *Candidate) bool { return c.job == job })
}

// isLanding reports whether t's landing has started, which nothing can stop.
func (s *State) isLanding(t *Task) bool {
	return len(s.Queue) > 0 && s.Queue[0].landing && slices.Contains(s.Queue[0].Tasks, t.ID)
}

// enqueueReady moves tasks that are ready into the queue. It parks those that must wait.
func (d *decider) enqueueReady() {
	for _, t := range slices.Clone(d.active) {
		if t.Phase != Ready {
			continue
		}
		members := d.GroupOf(t)
		if why := d.whyGroupWaits(members); why != "" {
			if t.HoldsLease {
				d.emit(t.ID, Parked{Why: why})
			}
		} else if slices.ContainsFunc(members, needsVerifying) {
			d.emit(members[0].ID, Enqueued{Tasks: ids(members)})
		} else {
			for _, m := range members {
				d.emit(m.ID, TaskEnded{Phase: Done})
			}
		}
	}
}

// whyGroupWaits says why a group cannot enter the queue yet. It returns "" if the group can.
func (s *State) whyGroupWaits(members []*Task) string {
	if m := firstNotReady(members); m != nil {
		return fmt.Sprintf("its group waits for %s", m.ID)
	}
	for _, m := range members {
		if repair := s.awaitedRepair(m); repair != nil {
			return fmt.Sprintf("%s goes first, since the branch itself fails a gate", repair.ID)
		}
		if first := s.mustQueueAfter(m); first != nil {
			return fmt.Sprintf("%s goes first, since they have files in common", first.ID)
		}
	}
	return ""
}

// firstNotReady returns a member that is not ready, or nil.
func firstNotReady(members []*Task) *Task {
	if i := slices.IndexFunc(members, func(m *Task) bool { return m.Phase != Ready }); i >= 0 {
		return members[i]
	}
	return nil
}

func needsVerifying(t *Task) bool {
	return len(t.Files()) > 0 || t.Merge != nil || slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Run != "" })
}

func (d *decider) dequeue(c *Candidate, event Dequeued) {
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.ID == c.job })
	d.emit(c.lead(), event)
}

// Enqueued records a candidate's entry into the queue.
type Enqueued struct {
	Tasks []plan.ID `json:"tasks"`
}

func (b Enqueued) apply(s *State, _ Event) {
	s.Queue = append(s.Queue, &Candidate{Tasks: b.Tasks})
	for _, id := range b.Tasks {
		t := s.byID[id]
		s.setPhase(t, Queued)
		t.HoldsLease = true
		s.reindexTask(t)
	}
}

// Dequeued records that a candidate left the queue without landing.
type Dequeued struct {
	// Red is true if the candidate failed a gate or an acceptance command.
	Red bool `json:"red,omitempty"`
}

func (b Dequeued) apply(s *State, e Event) {
	if b.Red {
		s.noteResult(true)
	}
	c := s.candidateLedBy(e.Task)
	s.Queue = slices.DeleteFunc(slices.Clone(s.Queue), func(other *Candidate) bool { return other == c })
	for _, id := range c.Tasks {
		s.setPhase(s.byID[id], Ready)
		s.reindexTask(s.byID[id])
	}
}
