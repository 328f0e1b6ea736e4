package run

import (
	"fmt"
	"math/bits"
)

// advanceQueue verifies candidates at the same time, each on top of those ahead
// that look sound. Only the first is landed or blamed: what lies beneath it is
// the branch itself, so its verdict is its own.
func (d *decider) advanceQueue() {
	onto := d.Head // empty while the commit ahead is still being built
	for _, c := range d.Queue {
		started := c.onto != ""
		if started && !c.landing && (c.onto != onto || c.generation != d.GateSet.generation) {
			d.stopJobs(DiscardResult, func(j *Job) bool { return j.ID == c.job })
			d.emit(c.lead(), VerifyDiscarded{})
		}
		if c.onto == "" && onto != "" && d.gateFree() && d.countJobs(speculates) < d.VerifyWindow() {
			d.emit(c.lead(), d.verification(c, onto))
		} else if !started {
			break // Nothing behind it can start either.
		}
		if !c.likelyToFail() {
			onto = c.commit
		}
	}
	if len(d.Queue) == 0 || !d.GateSet.baseChecked {
		return
	}
	switch first := d.Queue[0]; {
	case first.result == nil || first.landing:
	case d.staleUse(first):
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

// gateFree counts the jobs that are being stopped too, since their gates still run.
func (s *State) gateFree() bool {
	return s.countJobs(is[VerifyStarted])+s.countJobs(is[BaselineStarted]) < s.Rules.ParallelGates
}

func speculates(j *Job) bool { return is[VerifyStarted](j) && j.Stop == "" }

// Each failure among the latest verdicts, beyond those tolerated, halves the window.
const (
	recentResults     = 10
	toleratedFailures = 2
)

// VerifyWindow is how many candidates may be verified at once. A failure wastes the
// work of all behind it, so the window narrows while failures are frequent.
func (s *State) VerifyWindow() int {
	return max(1, s.Rules.ParallelGates>>max(0, bits.OnesCount(s.recentFailures)-toleratedFailures))
}

func (s *State) noteResult(red bool) {
	s.recentFailures = s.recentFailures << 1 % (1 << recentResults)
	if red {
		s.recentFailures++
	}
}

// askAboutTests takes a candidate out of the queue, so that nobody waits behind a person.
func (d *decider) askAboutTests(c *Candidate) {
	setback := c.result.Setback
	d.dequeue(c, Dequeued{})
	d.emit(c.lead(), PersonAsked{Question{Kind: NeedsApproval, Verdict: setback.Waiver, Text: "it needs approval, since " + setback.Summary, Evidence: setback.Evidence}})
}

func (d *decider) blame(c *Candidate) {
	setback, blamed := *c.result.Setback, c.result.Blamed
	d.dequeue(c, Dequeued{Red: setback.Cause != Conflict}) // A conflict is found before anything is built on it.
	if len(c.Tasks) == 0 {
		d.ask(Question{Kind: UndoFailed, Evidence: setback.String(), Text: fmt.Sprintf(
			"the commit that reverts the finished tasks cannot land: mend %s and retry, or revert them yourself and skip", d.ID.Branch())})
	}
	// A red gate cannot be laid at one member's door, so a group answers together.
	for _, id := range c.Tasks {
		if blamed == "" || blamed == id {
			d.sendBack(d.byID[id], setback)
		}
	}
}

// VerifyDiscarded records that what was known of a candidate is outdated, through no fault of its own.
type VerifyDiscarded struct{}

func (VerifyDiscarded) apply(s *State, e Event) { s.candidateLedBy(e.Task).reset() }
