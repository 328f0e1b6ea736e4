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
	Tasks   []plan.ID
	members []*Task

	// These fields describe one verification, on top of the commit onto. They are reset if that commit changes.
	job        JobID
	onto       change.Commit
	generation int
	commit     change.Commit
	gateFailed bool
	result     *VerifyEnded
	landing    bool
}

func (c *Candidate) reset() { *c = Candidate{Tasks: c.Tasks, members: c.members} }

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
	if !t.inQueue {
		return nil
	}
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

// mayQueue reports whether t's work may be verified: it has every verdict, or lacks only those of models. Gates
// never run on work that needs a person's approval, since that work may change what the gates do.
func (s *State) mayQueue(t *Task) bool {
	return t.Phase == Ready || t.Phase == Queued || s.Rules.Speculate && t.Phase == InReview && t.Question == nil && !t.needsApproval()
}

// enqueueFinished moves finished work into the queue. It parks the tasks that are ready and must wait.
func (d *decider) enqueueFinished() {
	for _, t := range slices.Clone(d.active) {
		if t.inQueue || !d.mayQueue(t) {
			continue
		}
		members := d.GroupOf(t)
		if why := d.whyGroupWaits(members); why != "" {
			if t.Phase == Ready && t.HoldsLease {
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

// whyGroupWaits says why a group cannot enter the queue yet, or be done if it has nothing to verify. It
// returns "" if the group can.
func (s *State) whyGroupWaits(members []*Task) string {
	verified := slices.ContainsFunc(members, needsVerifying)
	for _, m := range members {
		if m.inQueue || m.Phase != Ready && (!verified || !s.mayQueue(m)) {
			return fmt.Sprintf("its group waits for %s", m.ID)
		}
	}
	for _, m := range members {
		for _, p := range s.landsAfter(m) {
			if !verified || !p.inQueue {
				return fmt.Sprintf("it lands after %s, whose work it builds on", p.ID)
			}
		}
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

// landsAfterUnqueued reports whether one of the tasks lands after a task that is not in the queue.
func (s *State) landsAfterUnqueued(tasks []*Task) bool {
	return s.anyLandsAfter(tasks, func(p *Task) bool { return !p.inQueue })
}

func (s *State) anyLandsAfter(tasks []*Task, match func(*Task) bool) bool {
	return slices.ContainsFunc(tasks, func(t *Task) bool { return slices.ContainsFunc(s.landsAfter(t), match) })
}

func needsVerifying(t *Task) bool {
	return len(t.Files()) > 0 || t.Merge != nil || slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Run != "" })
}

func (d *decider) dequeue(c *Candidate, event Dequeued) {
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.ID == c.job })
	d.emit(c.lead(), event)
}

// leaveQueue takes t's candidate out of the queue, if it has one.
func (d *decider) leaveQueue(t *Task) {
	if t.inQueue {
		d.dequeue(d.candidateOf(t), Dequeued{})
	}
}

// setInQueue records that a task enters or leaves the queue. A task that is in review keeps that phase.
func (s *State) setInQueue(t *Task, inQueue bool) {
	switch t.inQueue = inQueue; {
	case t.Phase == InReview:
	case inQueue:
		s.setPhase(t, Queued)
	default:
		s.setPhase(t, Ready)
	}
	s.reindexTask(t)
}

// Enqueued records a candidate's entry into the queue.
type Enqueued struct {
	Tasks []plan.ID `json:"tasks"`
}

func (b Enqueued) apply(s *State, _ Event) {
	c := &Candidate{Tasks: b.Tasks, members: s.tasks(b.Tasks)}
	s.Queue = append(s.Queue, c)
	for _, t := range c.members {
		t.HoldsLease = true
		s.setInQueue(t, true)
	}
}

// Dequeued records that a candidate left the queue without landing.
type Dequeued struct {
	// Red is true if the candidate failed a gate or an acceptance command.
	Red bool `json:"red,omitempty"`
}

func (b Dequeued) apply(s *State, e Event) {
	if b.Red {
		s.recentFailures.add(true)
	}
	c := s.candidateLedBy(e.Task)
	s.Queue = slices.DeleteFunc(slices.Clone(s.Queue), func(other *Candidate) bool { return other == c })
	for _, t := range c.members {
		s.setInQueue(t, false)
	}
}
