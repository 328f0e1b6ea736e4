package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Only the agents' part of a chain of tasks has to be done in sequence. So a task may work ahead: it starts on its
// predecessors' finished work while that work is still being reviewed and verified. It lands after them. If their work
// changes first, the task's own change is applied to the new work, and is judged there like any other.

const (
	// maxDepth is how many unlanded tasks an attempt may build on.
	maxDepth = 8
	// toleratedWaste is how many of the recent results may be wasted attempts, before the depth is reduced.
	toleratedWaste = 1
)

// aheadDepth returns how many unlanded tasks an attempt may build on now. It falls to zero while attempts are often
// wasted, and recovers as tasks land.
func (s *State) aheadDepth() int {
	return maxDepth >> (2 * max(0, s.recentWaste.count()-toleratedWaste))
}

// mayWorkAhead reports whether an attempt at t could be thrown away without harm, and is likely to be of use.
func (s *State) mayWorkAhead(t *Task) bool {
	// A failure that ends the run would stop the tasks beneath it before they land, and so they would not be undone.
	mayEndRun := t.OnFailure == plan.Fail || t.OnFailure == plan.Compensate
	irreversible := mayEndRun || t.Undo != "" || s.Rules.Roles[t.Role].hasOutsideTools(t.Tools)
	return s.Rules.Speculate && len(t.Writes) > 0 && t.When == nil && !irreversible && t.Takeover == nil && !t.awaitsLanding
}

// isPromising reports whether t's agent has finished, and nothing that is known so far keeps its work from landing.
func (s *State) isPromising(t *Task) bool {
	if !t.submitted() || t.Question != nil || t.Merge != nil || t.needsApproval() {
		return false
	}
	if c := s.candidateOf(t); c != nil && c.likelyToFail() {
		return false
	}
	// The findings on an earlier attempt count until its reviewer has seen the new one.
	return len(s.OwnOpenFindings(t)) == 0 && s.stale(t, t.readSet()) == nil
}

// aheadOf returns all the tasks that t would be ahead of, if it started now on the work of the awaited tasks.
// It returns nil if t has to wait for them.
func (s *State) aheadOf(t *Task, awaited []*Task) []*Task {
	// Nothing would show that a task's answer has changed, so only a change of files can be built on.
	unusable := func(p *Task) bool { return !p.submitted() || hasNoChange(p) && (p.Group == "" || p.Phase == InReview) }
	if !s.mayWorkAhead(t) || slices.ContainsFunc(awaited, unusable) {
		return nil
	}
	ahead := s.beneath(t, awaited)
	for _, p := range awaited {
		if landsWith(t, p) {
			if ahead = append(ahead, p); !slices.Contains(s.earlierMembers(t), p) {
				return nil
			}
		}
	}
	// The spare budget must cover this attempt, and a second attempt at this task and at each one beneath it.
	if len(ahead) > s.aheadDepth() || !s.hasBudgetFor(len(ahead)+2, s.agentFor(t)) ||
		slices.ContainsFunc(ahead, func(p *Task) bool { return unusable(p) || !s.isPromising(p) }) {
		return nil
	}
	return ahead
}

// earlyStart returns an attempt at t that works ahead of the tasks that it awaits, and of the holders of its paths.
func (s *State) earlyStart(t *Task, awaited, holders []*Task) (attempt AttemptStarted, ok bool) {
	for _, h := range holders {
		if !slices.Contains(awaited, h) {
			awaited = append(awaited, h)
		}
	}
	ahead := s.aheadOf(t, awaited)
	if ahead == nil || slices.ContainsFunc(holders, func(h *Task) bool { return s.validateWait(t, h) != nil }) {
		return AttemptStarted{}, false
	}
	attempt = s.startOn(t, ahead)
	attempt.Ahead = ids(ahead)
	for _, p := range awaited {
		if (slices.Contains(holders, p) || slices.Contains(t.BlockedBy, p.ID)) && !landsWith(t, p) {
			attempt.Holders = append(attempt.Holders, p.ID)
		}
	}
	return attempt, true
}

// EarlyStartFailed is the outcome of an attempt that was to work ahead, if the work beneath it has conflicts or cannot
// be set up. No agent has run. The task waits until that work has landed.
type EarlyStartFailed struct {
	Job    JobID  `json:"job"`
	Reason string `json:"reason"`
}

func (b EarlyStartFailed) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (b EarlyStartFailed) apply(s *State, e Event) {
	s.forgetJob(b.Job)
	t := s.byID[e.Task]
	t.awaitsLanding, t.HoldsLease = true, false
}

// outdatedBase returns the tasks that t's latest attempt was ahead of, and whose work has since been refused or replaced.
func (s *State) outdatedBase(t *Task) []plan.ID {
	a := t.Latest()
	return slices.DeleteFunc(slices.Clone(a.Ahead), func(id plan.ID) bool {
		p := s.byID[id]
		stands := p.Phase == Done || p.submitted() && p.Question == nil
		return stands && workOf(a.BuildsOn[id]).Digest == p.Work().Digest
	})
}

// excuse returns the setback for t, and whether working ahead may have caused it. Such a setback uses no retry.
func (s *State) excuse(t *Task, setback Setback) (_ Setback, wasted bool) {
	outdated, unlanded := s.outdatedBase(t), ids(s.landsAfter(t))
	switch cause := setback.Cause; {
	case len(outdated) > 0 && (cause == StaleRead || cause == Conflict):
		return setback, true
	case len(outdated) > 0 && cause.usesRetry() && cause != FailedCheck && cause != OutOfBounds: // Those two are about its own diff.
		setback.Summary = fmt.Sprintf("it started on work of %s that was not accepted, and now %s", english.List(outdated), setback.Summary)
	case len(unlanded) > 0 && cause == Infeasible:
		setback.Summary = fmt.Sprintf("it started before %s had landed, and %s", english.List(unlanded), setback.Summary)
	default:
		return setback, false
	}
	setback.Cause, setback.Waiver = StaleRead, VerdictKey{}
	return setback, true
}
