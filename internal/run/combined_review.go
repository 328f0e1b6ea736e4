package run

import "slices"

// If a run is one task, that task's change is the whole change. Its review and the final review would then read the
// same diff, so with the default roles one turn does both.

// The roles that review by default.
const (
	ReviewerRole = "reviewer"
	RedTeamRole  = "red-team"
)

// coveredRoles returns the roles of the final review for which a review of a task's finished work stands too.
func (s *State) coveredRoles() []string {
	if !s.isOneTask() || len(s.Landings) > 0 ||
		!slices.Equal(s.Rules.TaskReviewers, []string{ReviewerRole}) || !slices.Equal(s.Rules.FinalReviewers, []string{RedTeamRole}) {
		return nil
	}
	reviewer, redTeam := s.Rules.Roles[ReviewerRole], s.Rules.Roles[RedTeamRole]
	if reviewer.Agent != redTeam.Agent || !slices.Equal(reviewer.Tools, redTeam.Tools) || len(reviewer.Paths)+len(redTeam.Paths) > 0 {
		return nil
	}
	return s.Rules.FinalReviewers
}

func (s *State) isOneTask() bool { return len(s.Tasks) == 1 && len(s.Amendments) == 0 }

// reviewedWithTask reports whether the branch holds only one task's work, and that work's review stood for a role.
// It does not if a person has said anything that the reviewer may have missed.
func (s *State) reviewedWithTask(role string) bool {
	if !s.isOneTask() || len(s.Landings) != 1 || s.Tasks[0].Commit != s.Head {
		return false
	}
	a := s.Tasks[0].LastEnded()
	review := a.Reviews[ReviewerRole]
	return review.seq > a.submittedAt && a.submittedAt > s.directedAt && slices.Contains(review.covers, role)
}
