package run

import "slices"

// The queue is in the order in which work was finished, with two corrections. A candidate stays behind the work that it
// builds on. And a candidate that waits for its review does not hold up one that has had its own.

// pruneQueue takes out the candidates that wait for a person, or that have lost the work beneath them. They join the
// queue again when they can.
func (d *decider) pruneQueue() {
	for i, c := range d.Queue {
		notAhead := func(p *Task) bool { return !slices.Contains(d.Queue[:i], d.candidateOf(p)) }
		misplaced := func(t *Task) bool { return !d.mayQueue(t) || slices.ContainsFunc(d.landsAfter(t), notAhead) }
		if !c.landing && slices.ContainsFunc(c.members, misplaced) {
			d.dequeue(c, Dequeued{})
			return
		}
	}
}

// isReviewed reports whether a candidate has every verdict besides that of the gates.
func (c *Candidate) isReviewed() bool {
	return !slices.ContainsFunc(c.members, func(t *Task) bool { return t.Phase == InReview })
}

// letReviewedPass is called when the first candidate waits only for its review. If a later candidate could land without
// the ones ahead of it, those go to the back of the queue. This costs their runs of the gates, so it is not done sooner.
func (d *decider) letReviewedPass() {
	for i, c := range d.Queue {
		if ahead := d.Queue[:i]; c.isReviewed() && !slices.ContainsFunc(c.members, func(t *Task) bool { return d.mustStayBehind(t, ahead) }) {
			for _, passed := range ahead {
				d.dequeue(passed, Dequeued{})
			}
			return
		}
	}
}

func (s *State) mustStayBehind(t *Task, ahead []*Candidate) bool {
	if len(s.landsAfter(t)) > 0 {
		return true
	}
	leased := s.leasedFiles(t)
	return slices.ContainsFunc(ahead, func(c *Candidate) bool {
		return slices.ContainsFunc(c.members, func(other *Task) bool { return other.goesBefore(t, leased) })
	})
}
