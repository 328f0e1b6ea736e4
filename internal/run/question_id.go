package run

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// QuestionID names one asking of a question. It is derived from the event that asked the question, so the same
// question has another id when it is asked again. A question about the plan also gets a new id when the plan
// changes. A question about a task needs no such rule, because no attempt starts while it is open.
type QuestionID string

// QuestionIDPattern is a regular expression that matches every [QuestionID].
const QuestionIDPattern = `q[0-9a-f]{10}`

// questionRecord is what a run remembers about a question, so that it can tell a late answer what has happened.
type questionRecord struct {
	Question
	task      plan.ID
	formerIDs []QuestionID
	// askedAt is when the question got its present id.
	askedAt time.Time
	// answer is empty unless a person has answered.
	answer     Verb
	answeredAt time.Time
}

// QuestionIDAt returns the id of the question that the event with a Seq asks or changes. The run's start is part
// of it, because a run's id can be used again after the run is pruned.
func (s *State) QuestionIDAt(seq int64) QuestionID {
	return QuestionID(fmt.Sprintf("q%.5x", sha256.Sum256(fmt.Appendln(nil, s.ID, s.Began.Unix(), seq))))
}

// recordQuestion returns a question that is being asked, with its id.
func (s *State) recordQuestion(task plan.ID, q Question) Question {
	q.ID = s.QuestionIDAt(s.Seq)
	s.asked = append(s.asked, &questionRecord{Question: q, task: task, askedAt: s.Now})
	return q
}

// renewPlanQuestion gives the question about the plan a new id, because the plan has changed.
func (s *State) renewPlanQuestion() {
	if i := slices.IndexFunc(s.Questions, func(q Question) bool { return q.Kind == ConfirmPlan }); i >= 0 {
		r := s.recordOf(s.Questions[i].ID)
		r.formerIDs, r.ID, r.askedAt = append(r.formerIDs, r.ID), s.QuestionIDAt(s.Seq), s.Now
		s.Questions[i].ID = r.ID
	}
}

// noteAnswered records the answer to the open question that is the same as q. The answers in the logs of earlier
// releases have no id.
func (s *State) noteAnswered(task plan.ID, q Question, verb Verb) {
	for _, open := range s.questionsOf(task) {
		if open.same(q) {
			r := s.recordOf(open.ID)
			r.answer, r.answeredAt = verb, s.Now
		}
	}
}

// questionsOf returns the open questions of a task or, with no task, of the run.
func (s *State) questionsOf(task plan.ID) []Question {
	switch t := s.byID[task]; {
	case task == "":
		return s.Questions
	case t == nil || t.Question == nil:
		return nil
	default:
		return []Question{*t.Question}
	}
}

// recordOf returns the record of the question that has or had an id, or nil.
func (s *State) recordOf(id QuestionID) *questionRecord {
	for _, r := range slices.Backward(s.asked) {
		if r.ID == id || slices.Contains(r.formerIDs, id) {
			return r
		}
	}
	return nil
}

func (s *State) stillOpen(r *questionRecord) bool {
	return slices.Contains(s.questionsOf(r.task), r.Question)
}

// OpenQuestion returns the open question with an id, and its task if it has one. If no open question has that
// id, the error is a [Refusal] that says what has become of the question.
func (s *State) OpenQuestion(id QuestionID) (plan.ID, Question, error) {
	switch r := s.recordOf(id); {
	case r == nil:
		return "", Question{}, refuse("run %s has no question %.40q", s.ID, id)
	case !s.stillOpen(r):
		return "", Question{}, s.refuseClosed(r)
	case r.ID != id:
		return "", Question{}, refuse("the plan has changed since you saw it: read it again, and then answer question %s", r.ID)
	default:
		return r.task, r.Question, nil
	}
}

// refuseClosed says what has become of a question that is no longer open, and of its task.
func (s *State) refuseClosed(r *questionRecord) error {
	text := "that question is no longer open"
	if r.answer != "" {
		text = "that question was already answered with " + string(r.answer)
	}
	switch t := s.byID[r.task]; {
	case t == nil:
	case t.Phase == Done:
		text += fmt.Sprintf(", and task %s has landed", t.ID)
	case t.Dropped:
		text += fmt.Sprintf(", and the plan no longer has task %s", t.ID)
	case t.Ended():
		text += fmt.Sprintf(", and task %s is %s", t.ID, t.Phase)
	case t.Question != nil:
		text += fmt.Sprintf(", and task %s now has another question, %s", t.ID, t.Question.ID)
	}
	return Refusal(text)
}

// refuseOutdated refuses an answer without an id if the questions of a task are not those that its writer could
// see. With no task, it looks at the run's own questions that the verb fits.
func (s *State) refuseOutdated(a Answer, task plan.ID) error {
	if a.Written.IsZero() || a.Verb == CancelTask {
		return nil
	}
	for _, r := range slices.Backward(s.asked) {
		switch later := r.askedAt.After(a.Written); {
		case r.task != task, task == "" && !r.fits(a.Verb):
		case later && s.stillOpen(r):
			return refuse("question %s was asked or changed after this answer was written: read it, and then answer it by its id", r.ID)
		case !later && r.answeredAt.After(a.Written):
			return s.refuseClosed(r)
		}
	}
	return nil
}
