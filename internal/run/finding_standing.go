package run

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// StandingFinding is a reviewer's finding that is open or minor.
type StandingFinding struct {
	Finding
	Role string
	// MadeOn is the commit that the reviewer read. The finding's line is a line of that commit.
	MadeOn change.Commit
}

// StandingFindings returns the open and minor findings on a task or, if t is nil, those of the final review. It
// leaves out the findings that a later task has fixed.
func (s *State) StandingFindings(t *Task) (findings []StandingFinding) {
	reviews := s.FinalReview.Reviews
	if t != nil {
		reviews = t.Latest().Reviews
	}
	for _, role := range slices.Sorted(maps.Keys(reviews)) {
		review := reviews[role]
		for _, f := range review.Open {
			fixed := func(t *Task) bool { return t.Phase == Done && t.endedAt > review.seq && slices.Contains(t.toFix, f) }
			if !slices.ContainsFunc(s.Tasks, fixed) {
				findings = append(findings, StandingFinding{f, role, review.Change.After})
			}
		}
		for _, f := range review.Minor {
			findings = append(findings, StandingFinding{f, role, review.minorMadeOn[f]})
		}
	}
	return findings
}
