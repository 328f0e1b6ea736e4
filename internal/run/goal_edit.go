package run

import (
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
)

// GoalEdited records that an amendment, or an edit of the plan, has replaced the run's goal.
type GoalEdited struct {
	Goal string `json:"goal"`
}

func (b GoalEdited) apply(s *State, _ Event) {
	s.formerGoals, s.Goal = append(s.formerGoals, s.Goal), b.Goal
	s.renewPlanQuestion()
	s.reviewAgainstNewGoal()
}

// HasHadGoal reports whether a goal is the run's own, now or before an edit.
func (s *State) HasHadGoal(goal string) bool {
	return goal == s.Goal || slices.Contains(s.formerGoals, goal)
}

// maxEditedLines is how many bytes of a goal a direction quotes. A brief has the whole goal beside it.
const maxEditedLines = 12 << 10

// editedLines returns the lines of a goal from the first change to the last, before and after an edit.
func editedLines(before, after string) (removed, added string) {
	was, is := slices.Collect(strings.Lines(before+"\n")), slices.Collect(strings.Lines(after+"\n"))
	for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	quote := func(lines []string) string {
		return english.Shorten(strings.TrimSuffix(strings.Join(lines, ""), "\n"), maxEditedLines)
	}
	return quote(was), quote(is)
}
