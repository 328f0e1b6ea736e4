package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// advanceQueue verifies several candidates at once, each on top of the candidates ahead of it that are
// likely to pass. Only the first candidate is landed or blamed. That candidate is built on the branch
// itself, so no other candidate can have caused its result.
func (d *decider) advanceQueue() {
	d.startVerifications()
	if len(d.Queue) == 0 || !d.GateSet.baseVerified && !d.mergesBeforeBaseline() {
		return
	}
	switch first := d.Queue[0]; {
	case first.result == nil || first.landing:
	case d.sendBackIfStale(first):
	case !first.isReviewed() && (first.result.Setback == nil || first.result.Setback.Cause == MissingTests):
		d.letReviewedPass()
	case first.result.Setback == nil:
		d.land(first)
	case first.result.Setback.Cause == MissingTests:
		d.askAboutTests(first)
	case first.result.FirstBadCommit != "" && d.FinalReview.repairs < maxRepairs:
		v := first.result
		d.addRepairTask(RepairRound{Job: v.Job, Red: []string{v.RedGate}, FirstBadCommit: v.FirstBadCommit}, v.Setback.Evidence)
	default:
		d.blame(first)
	}
}

func (d *decider) startVerifications() {
	onto := d.Head        // empty while the commit ahead is still being built
	var leftOut []plan.ID // the tasks whose work onto lacks
	for _, c := range d.Queue {
		started := c.onto != ""
		baseless := len(leftOut) > 0 && d.anyLandsAfter(c.members, func(p *Task) bool { return slices.Contains(leftOut, p.ID) })
		if started && !c.landing && (baseless || c.onto != onto || c.generation != d.GateSet.generation) {
			d.stopJobs(DiscardResult, func(j *Job) bool { return j.ID == c.job })
			d.emit(c.lead(), VerifyDiscarded{})
		}
		switch {
		case baseless:
		case c.onto == "" && onto != "" && d.gateFree() && d.countJobs(verifiesCandidate) < d.VerifyWindow():
			d.emit(c.lead(), d.verification(c, onto))
		case !started:
			return // The candidates behind this one cannot start either.
		}
		if baseless || c.likelyToFail() {
			leftOut = append(leftOut, c.Tasks...)
		} else {
			onto = c.commit
		}
	}
}

// gateFree reports whether another job may run gates. It also counts the jobs that are being stopped, since
// their gates still run.
func (s *State) gateFree() bool {
	return s.countJobs(is[VerifyStarted])+s.countJobs(is[BaselineStarted]) < s.Rules.ParallelGates
}

func verifiesCandidate(j *Job) bool { return is[VerifyStarted](j) && j.Stop == "" }

// Each failure among the recent results, beyond this number, halves the [State.VerifyWindow].
const toleratedFailures = 2

// VerifyWindow returns how many candidates may be verified at once. A failure wastes the work on every
// candidate behind it, so the window shrinks while failures are frequent.
func (s *State) VerifyWindow() int {
	return max(1, s.Rules.ParallelGates>>max(0, s.recentFailures.count()-toleratedFailures))
}

// askAboutTests asks a person about tests that a candidate removes. The candidate leaves the queue, so that
// other candidates need not wait for the person.
func (d *decider) askAboutTests(c *Candidate) {
	setback := c.result.Setback
	d.dequeue(c, Dequeued{})
	d.emit(c.lead(), PersonAsked{Question{Kind: NeedsApproval, Verdict: setback.Waiver, Text: "it needs approval, since " + setback.Summary, Evidence: setback.Evidence}})
}

func (d *decider) blame(c *Candidate) {
	setback, blamed := *c.result.Setback, c.result.Blamed
	// A conflict wastes no work, since nothing was built on the candidate yet.
	d.dequeue(c, Dequeued{Red: setback.Cause != Conflict})
	if len(c.Tasks) == 0 {
		d.ask(Question{Kind: UndoFailed, Evidence: setback.String(), Text: fmt.Sprintf(
			"the commit that reverts the finished tasks cannot land: fix %s and retry, or revert them yourself and skip", d.ID.Branch())})
	}
	// A failed gate does not show which member is at fault, so the whole group goes back.
	for _, id := range c.Tasks {
		if blamed == "" || blamed == id {
			d.sendBack(d.byID[id], setback)
		}
	}
}

// VerifyDiscarded records that a candidate must be verified again, because the
// commit below it or the gates have changed.
type VerifyDiscarded struct{}

func (VerifyDiscarded) apply(s *State, e Event) { s.candidateLedBy(e.Task).reset() }
