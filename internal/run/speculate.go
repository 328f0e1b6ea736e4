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
		if started && !c.landing && (c.onto != onto || c.edition != d.Bar.edition) {
			d.stopJobs(Recall, func(j *Job) bool { return j.ID == c.job })
			d.emit(c.lead(), Discarded{})
		}
		if c.onto == "" && onto != "" && d.gateFree() && d.countJobs(speculates) < d.Window() {
			d.emit(c.lead(), d.verification(c, onto))
		} else if !started {
			break // Nothing behind it can start either.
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
	case d.staleUse(first):
	case first.verdict.Setback == nil:
		d.land(first)
	case first.verdict.Setback.Cause == MissingTests:
		d.askAboutTests(first)
	case first.verdict.Culprit != "" && d.Final.repairs < maxRepairs:
		v := first.verdict
		d.repair(RepairRound{Job: v.Job, Red: []string{v.RedGate}, Culprit: v.Culprit}, v.Setback.Evidence)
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
	latestVerdicts    = 10
	toleratedFailures = 2
)

// Window is how many candidates may be verified at once. A failure wastes the
// work of all behind it, so the window narrows while failures are frequent.
func (s *State) Window() int {
	return max(1, s.Rules.ParallelGates>>max(0, bits.OnesCount(s.redVerdicts)-toleratedFailures))
}

func (s *State) noteVerdict(red bool) {
	s.redVerdicts = s.redVerdicts << 1 % (1 << latestVerdicts)
	if red {
		s.redVerdicts++
	}
}

// askAboutTests takes a candidate out of the queue, so that nobody waits behind a person.
func (d *decider) askAboutTests(c *Candidate) {
	setback := c.verdict.Setback
	d.dequeue(c, Left{})
	d.emit(c.lead(), Asked{Question{Kind: NeedsApproval, Check: setback.Waiver, Text: "it needs approval, since " + setback.Summary, Evidence: setback.Evidence}})
}

func (d *decider) blame(c *Candidate) {
	setback, blamed := *c.verdict.Setback, c.verdict.Blamed
	d.dequeue(c, Left{Red: setback.Cause != Conflict}) // A conflict is found before anything is built on it.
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

// Discarded records that what was known of a candidate is outdated, through no fault of its own.
type Discarded struct{}

func (Discarded) apply(s *State, e Event) { s.candidateLedBy(e.Task).reset() }
