package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Candidate is work in the merge queue. It becomes one commit.
type Candidate struct {
	// Tasks is one task, or a group. It is empty for the revert of a compensation.
	Tasks []plan.ID

	// What is known of it on top of one commit. Another commit beneath resets it all.
	job     JobID
	onto    Commit
	edition int
	commit  Commit
	suspect bool
	verdict *VerifyEnded
	landing bool
}

func (c *Candidate) reset() { *c = Candidate{Tasks: c.Tasks} }

// lead is the task under which the candidate's events are logged.
func (c *Candidate) lead() plan.ID {
	if len(c.Tasks) == 0 {
		return ""
	}
	return c.Tasks[0]
}

// doubtful says that those behind it should not be built on top of it.
func (c *Candidate) doubtful() bool {
	if c.verdict != nil {
		return c.verdict.Setback != nil
	}
	return c.suspect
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

// landing says that t is past the point of no return.
func (s *State) landing(t *Task) bool {
	return len(s.Queue) > 0 && s.Queue[0].landing && slices.Contains(s.Queue[0].Tasks, t.ID)
}

// admit moves vetted work into the queue, or parks it.
func (d *decider) admit() {
	for _, t := range d.open {
		if t.Phase != Ready {
			continue
		}
		members := d.members(t)
		if why := d.keptOut(members); why != "" {
			if t.Holding {
				d.emit(t.ID, Parked{Why: why})
			}
		} else if slices.ContainsFunc(members, needsVerifying) {
			d.emit(members[0].ID, Joined{Tasks: ids(members)})
		} else {
			for _, m := range members {
				d.emit(m.ID, TaskEnded{Phase: Done})
			}
		}
	}
}

// keptOut says why a group cannot queue yet, or nothing.
func (s *State) keptOut(members []*Task) string {
	for _, m := range members {
		if m.Phase != Ready {
			return fmt.Sprintf("its group waits for %s", m.ID)
		}
	}
	holders := s.holders()
	for _, m := range members {
		if first := s.precedent(m, holders); first != nil {
			return fmt.Sprintf("%s goes first, since they have files in common", first.ID)
		}
	}
	return ""
}

func needsVerifying(t *Task) bool {
	return len(t.Files()) > 0 || slices.ContainsFunc(t.Acceptance, func(a plan.Acceptance) bool { return a.Run != "" })
}

// advanceQueue verifies candidates at the same time, each on top of those ahead
// that look sound. Only the first is landed or blamed: what lies beneath it is
// the branch itself, so its verdict is its own.
func (d *decider) advanceQueue() {
	onto := d.Head // empty while the commit ahead is still being built
	for _, c := range d.Queue {
		if c.onto != "" && !c.landing && (c.onto != onto || c.edition != d.Bar.edition) {
			d.stopJobs(Recall, func(j *Job) bool { return j.ID == c.job })
			d.emit(c.lead(), Discarded{})
		}
		if c.onto == "" && onto != "" && d.countJobs(runsGates) < d.Rules.ParallelGates {
			d.emit(c.lead(), d.verification(c, onto))
		}
		if !c.doubtful() {
			onto = c.commit
		}
	}
	if len(d.Queue) == 0 || !d.Bar.checked {
		return
	}
	switch first := d.Queue[0]; {
	case first.verdict == nil || first.landing:
	case first.verdict.Setback != nil:
		d.blame(first)
	default:
		d.land(first)
	}
}

func runsGates(j *Job) bool { return j.Stop == "" && (is[VerifyStarted](j) || is[BaselineStarted](j)) }

func (d *decider) blame(c *Candidate) {
	verdict := c.verdict
	d.dequeue(c)
	if len(c.Tasks) == 0 {
		d.ask(Question{Kind: Fault, Text: "the commit that reverts the finished tasks cannot land: " + verdict.Setback.Summary, Evidence: verdict.Setback.Evidence})
	}
	// A red gate cannot be laid at one member's door, so a group answers together.
	for _, id := range c.Tasks {
		if verdict.Blamed == "" || verdict.Blamed == id {
			d.sendBack(d.byID[id], *verdict.Setback)
		}
	}
}

func (d *decider) dequeue(c *Candidate) {
	d.stopJobs(Recall, func(j *Job) bool { return j.ID == c.job })
	d.emit(c.lead(), Left{})
}

// Joined records a candidate's entry into the queue.
type Joined struct {
	Tasks []plan.ID `json:"tasks"`
}

func (b Joined) apply(s *State, _ Event) {
	s.Queue = append(s.Queue, &Candidate{Tasks: b.Tasks})
	for _, id := range b.Tasks {
		s.byID[id].Phase, s.byID[id].Holding = Queued, true
	}
}

// Left records that a candidate left the queue without landing.
type Left struct{}

func (Left) apply(s *State, e Event) {
	c := s.candidateLedBy(e.Task)
	s.Queue = slices.DeleteFunc(slices.Clone(s.Queue), func(other *Candidate) bool { return other == c })
	for _, id := range c.Tasks {
		s.byID[id].Phase = Ready
	}
}

// Discarded records that what was known of a candidate is outdated, through no fault of its own.
type Discarded struct{}

func (Discarded) apply(s *State, e Event) { s.candidateLedBy(e.Task).reset() }
