package run_test

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// fromOutside plays what reaches a run from its ticket, its pull request and other runs.
func (s *scene) fromOutside(verb, rest string) bool {
	first, more, _ := strings.Cut(rest, " ")
	switch verb {
	case "feedback": // remarks, each KEY or KEY=FILE
		feedback := run.Feedback{Head: s.Head}
		for word := range strings.FieldsSeq(rest) {
			key, file, _ := strings.Cut(word, "=")
			feedback.Items = append(feedback.Items, run.FeedbackItem{Key: key, File: file})
		}
		s.post(feedback)
	case "pushed": // a commit, to the pull request
		s.post(run.MergeOrdered{Head: s.Head, Theirs: change.Change{Before: s.Base, After: change.Commit(rest)}, Name: "origin/topic"})
	case "edit":
		s.post(run.Amend{Goal: rest})
	case "comment": // its key, and a verb
		s.post(run.Relayed{Key: first, Input: run.Answer{Verb: run.Verb(more)}})
	case "continue":
		s.post(run.Continued{})
	case "crosses": // another run, and files
		s.post(run.OverlapsRun{Run: run.ID(first), Names: strings.Fields(more)})
	case "outside":
		s.told = append(s.told, fmt.Sprintf("base %s, goal %q, %d rounds of %d", s.Base, s.Goal, s.External.Rounds, len(s.External.Feedback)))
	default:
		return false
	}
	return true
}
