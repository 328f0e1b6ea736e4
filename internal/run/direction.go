package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Direction is one thing that a person has told the run. The directions form one ordered record,
// [State.Directions], which every later brief contains. They outrank the goal and memory, and a later
// direction outranks an earlier one. Only a person's input adds to the record.
type Direction struct {
	Kind DirectionKind `json:"kind"`
	// From names the person, if the command came from a ticket or a pull request.
	From string `json:"from,omitempty"`
	// Task is the task that the person addressed, if any.
	Task plan.ID `json:"task,omitempty"`
	// Verb is set if the direction answers a question, unless it is a [Reply], whose words are the whole answer.
	Verb Verb `json:"verb,omitempty"`
	// Text holds the person's own words, and nothing else. It is empty for an answer without a note.
	Text string `json:"text,omitempty"`
	// About is what the person responded to: a question, the waived findings, a line of a change, or the lines that
	// an edit removed from the goal. An agent may have written it, so it must never be shown as the person's words.
	About string `json:"about,omitempty"`
	// Amendment is set on a note about an amended plan. The note leaves the record unless that amendment is applied.
	Amendment int `json:"amendment,omitempty"`
}

// DirectionKind says how a person gave a direction.
type DirectionKind string

// The kinds of direction.
const (
	ByAmendment DirectionKind = "amendment"
	ByGoalEdit  DirectionKind = "edit"
	ByMessage   DirectionKind = "message"
	ByAnswer    DirectionKind = "answer"
	ByWaiver    DirectionKind = "waiver"
)

func (b Direction) apply(s *State, e Event) {
	if b.Text != "" {
		s.directedAt = e.Seq
	}
	a := s.OpenAmendment()
	if a == nil || b.Kind != ByAmendment && b.Kind != ByGoalEdit {
		s.Directions = append(s.Directions, b)
		return
	}
	s.Directions = slices.Insert(slices.Clip(s.Directions), a.Position, b)
	for _, later := range s.Amendments[a.Number:] {
		later.Position++
	}
}

// forgetNotesOn takes the notes on an amendment that was not applied out of the record.
func (s *State) forgetNotesOn(a *Amendment) {
	for i, direction := range slices.Backward(s.Directions) {
		if direction.Amendment != a.Number {
			continue
		}
		s.Directions = slices.Concat(s.Directions[:i], s.Directions[i+1:])
		for _, later := range s.Amendments[a.Number:] {
			if later.Position > i {
				later.Position--
			}
		}
	}
}

// DirectionsWithOpen returns the directions as they will be if all open amendments are applied.
func (s *State) DirectionsWithOpen() []Direction {
	directions, goal, inserted := slices.Clone(s.Directions), s.Goal, 0
	for _, a := range s.Amendments {
		if a.Outcome == "" {
			directions = slices.Insert(directions, a.Position+inserted, a.Direction(goal))
			goal, inserted = cmp.Or(a.Goal, goal), inserted+1
		}
	}
	return directions
}

// direct adds to the record of directions. A final review that has started early lacks the person's words, so it is repeated.
func (d *decider) direct(direction Direction) {
	direction.From = cmp.Or(direction.From, d.from)
	d.emit(direction.Task, direction)
	if direction.Text != "" && len(d.FinalReview.unlanded) > 0 {
		d.emit("", FinalReviewOutdated{})
	}
}

// recordAnswer emits a person's answer. It adds the answer to the directions if it says anything about the
// work: it has a note, answers an agent, or waives a finding.
func (d *decider) recordAnswer(task plan.ID, q Question, a Answer) {
	d.emit(task, PersonAnswered{Verb: a.Verb, Note: a.Note, Question: q})
	direction := Direction{Kind: ByAnswer, Task: task, Verb: a.Verb, Text: a.Note, About: q.Text}
	if a.Verb == Reply {
		direction.Verb = ""
	}
	if q.Kind == ConfirmAmendment {
		direction.Amendment = d.OpenAmendment().Number
	}
	if findings := d.waivedBy(a.Verb, task, q); len(findings) > 0 {
		direction.Kind, direction.About = ByWaiver, strings.Join(findings, "\n")
	} else if strings.TrimSpace(a.Note) == "" && q.Kind != AgentAsks && q.Kind != PlannerAsks {
		return
	}
	d.direct(direction)
	if direction.Kind == ByWaiver {
		d.withdrawWaivedQuestions()
	}
}
