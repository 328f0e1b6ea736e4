package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

const defaultRole = plan.DefaultRole

// FinalReview is the state of the review of the whole run against its goal.
type FinalReview struct {
	Reviews map[string]Review // by role
	// Rounds counts the times that findings have become tasks.
	Rounds int
	// repairs counts the repair tasks added because the branch itself failed a gate.
	repairs int

	// passed holds the verdicts in favour of the run as it is now. New work empties it.
	passed []VerdictKey
	// openedAt is the Seq at which there was last new work. A review that started earlier does not count.
	openedAt int64
	// unlanded holds the attempts that the review has read ahead of their landing, and that have yet to land.
	unlanded map[plan.ID]*Attempt
	wasted   bool // See [FinalReviewOutdated].
}

func (r *FinalReview) has(verdict VerdictKey) bool { return slices.Contains(r.passed, verdict) }

func finalSubject(role string) Subject {
	return Subject{Verdict: VerdictKey{Kind: FromReviewer, About: role}}
}

// redEndApproved is a person's approval to end the run although some gates still fail.
var redEndApproved = VerdictKey{Kind: FromPerson, About: "red"}

// finishRun takes the steps between the end of the last task and the end of the run: the full gates if only
// affected packages were tested, the final review, a person's approval of gates that still fail, and a
// look at the base branch.
func (d *decider) finishRun() {
	if !d.allTasksFinished() {
		return
	}
	fullGatesOwed := d.GateSet.affectedOnly
	if fullGatesOwed && d.countJobs(is[BaselineStarted]) == 0 && d.gateFree() {
		d.emit("", BaselineStarted{Commit: d.Head, LastFull: d.GateSet.lastFull, Generation: d.GateSet.generation})
	}
	if fullGatesOwed && !d.Rules.Speculate {
		return
	}
	open, complete := d.collectFinalReviews()
	unfixed := len(open) > 0
	switch {
	case !complete || fullGatesOwed:
	case unfixed && d.FinalReview.Rounds < maxReviewRounds:
		d.emit("", FinalRound{Round: d.FinalReview.Rounds + 1})
		d.addFixTasks(DistinctFindings(open), finalReview)
	case unfixed:
		d.ask(Question{Kind: NeedsApproval, Verdict: findingsWaived, Evidence: listFindings(DistinctFindings(open)), Text: fmt.Sprintf(
			"the final review's findings are still open after %d rounds", maxReviewRounds)})
	case d.GateSet.baseVerified && len(d.GateSet.AllowedFailures) > 0 && !d.FinalReview.has(redEndApproved):
		d.ask(Question{Kind: NeedsApproval, Verdict: redEndApproved, Text: "the branch ends with these gates still red: " + english.List(d.GateSet.AllowedFailures)})
	case d.GateSet.baseVerified:
		d.checkBaseBeforeEnd()
	}
}

// collectFinalReviews asks for the final reviews that are missing. It returns the must-fix findings so far.
func (d *decider) collectFinalReviews() (open []Finding, complete bool) {
	complete = true
	for _, role := range d.Rules.FinalReviewers {
		subject := finalSubject(role)
		switch unusable := d.Unusable[subject]; {
		case d.FinalReview.has(subject.Verdict):
			// A person may have waived this review. The findings on earlier work then no longer count.
			if review := d.FinalReview.Reviews[role]; review.seq > d.FinalReview.openedAt {
				open = append(open, review.Open...)
			}
		case !d.reviewsRun(role):
		case d.reviewedWithTask(role):
			d.emit("", VerdictPassed{Verdict: subject.Verdict})
		case unusable.exhausted():
			d.ask(unusable.question(subject.Verdict))
			return nil, false
		default:
			d.askRole(subject, role, Work{Change: change.Change{Before: d.Base, After: d.Head}})
			complete = false
		}
	}
	return open, complete
}

// reviewsRun reports whether a role is responsible for any file that the run has changed, or is about to.
func (s *State) reviewsRun(role string) bool {
	return len(s.Rules.Roles[role].Paths) == 0 ||
		slices.ContainsFunc(s.Landings, func(l Landing) bool { return s.reviewsFiles(role, s.OwnFiles(l)) }) ||
		slices.ContainsFunc(s.open, func(t *Task) bool { return s.reviewsFiles(role, t.Files()) })
}

// FinalRound records that the final review's findings become tasks.
type FinalRound struct {
	Round int `json:"round"`
}

func (b FinalRound) apply(s *State, _ Event) {
	s.FinalReview.Rounds = b.Round
	s.reopenFinalReview()
}

// reopenFinalReview forgets the verdicts and questions about the end of the run, because there is new work.
func (s *State) reopenFinalReview() {
	s.FinalReview.passed, s.FinalReview.unlanded, s.FinalReview.openedAt = nil, nil, s.Seq
	s.Questions = slices.DeleteFunc(s.Questions, func(q Question) bool { return q.Kind == NeedsApproval })
	s.forgetUnusable("")
}

// reviewAgainstNewGoal makes the final reviewers see all of the work again, because the goal has changed.
func (s *State) reviewAgainstNewGoal() {
	s.reopenFinalReview()
	clear(s.FinalReview.Reviews)
	s.FinalReview.Rounds = 0
}
