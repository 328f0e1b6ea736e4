package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

const defaultRole = plan.DefaultRole

// Final is where the review of the whole run against its goal stands.
type Final struct {
	Reviews map[string]Review // by role
	// Rounds counts the times that findings have become tasks.
	Rounds int
	// repairs counts the repair tasks added because the branch itself failed a gate.
	repairs int

	// cleared holds the verdicts on the run as it is. New work empties it.
	cleared []Check
}

var redEndApproved = Check{Kind: Approval, About: "red"}

// conclude stands between the last task's end and the run's.
func (d *decider) conclude() {
	if !d.complete() {
		return
	}
	if d.Bar.partial {
		if d.countJobs(is[BaselineStarted]) == 0 && d.gateFree() {
			d.emit("", BaselineStarted{Commit: d.Head, LastFull: d.Bar.lastFull, Edition: d.Bar.edition})
		}
		return
	}
	var open []Finding
	reviewing := false
	for _, role := range d.Rules.FinalReviewers {
		subject := Subject{Check: Check{Kind: Reviewing, About: role}}
		switch repair := d.Repairs[subject]; {
		case slices.Contains(d.Final.cleared, subject.Check):
			// A person may have waived this review. An earlier one's findings then no longer count.
			if review := d.Final.Reviews[role]; review.Change.After == d.Head {
				open = append(open, review.Open...)
			}
		case !d.concernsRun(role):
		case repair.spent():
			d.ask(repair.question(subject.Check))
			return
		default:
			d.consult(subject, role, Work{Change: Change{Before: d.Base, After: d.Head}})
			reviewing = true
		}
	}
	unfixed := len(open) > 0 && !slices.Contains(d.Final.cleared, findingsWaived)
	switch {
	case reviewing:
	case unfixed && d.Final.Rounds < maxReviewRounds:
		d.emit("", FinalRound{Round: d.Final.Rounds + 1})
		d.fix(distinct(open), "the final review")
	case unfixed:
		d.ask(Question{Kind: NeedsApproval, Check: findingsWaived, Evidence: describe(distinct(open)), Text: fmt.Sprintf(
			"the final review's findings are still open after %d rounds", maxReviewRounds)})
	case d.Bar.checked && len(d.Bar.Excused) > 0 && !slices.Contains(d.Final.cleared, redEndApproved):
		d.ask(Question{Kind: NeedsApproval, Check: redEndApproved, Text: "the branch ends with these gates still red: " + List(d.Bar.Excused)})
	}
}

func (s *State) concernsRun(role string) bool {
	return len(s.Rules.Roles[role].Paths) == 0 || slices.ContainsFunc(s.Landings, func(l Landing) bool { return s.concerns(role, l.Files) })
}

// FinalRound records that the final review's findings become tasks.
type FinalRound struct {
	Round int `json:"round"`
}

func (b FinalRound) apply(s *State, _ Event) {
	s.Final.Rounds = b.Round
	s.reopenFinal()
}

// reopenFinal forgets all that was settled or asked about the run's end, since there is new work.
func (s *State) reopenFinal() {
	s.Final.cleared = nil
	s.Questions = slices.DeleteFunc(s.Questions, func(q Question) bool { return q.Kind == NeedsApproval })
	s.forgetRepairs("")
}
