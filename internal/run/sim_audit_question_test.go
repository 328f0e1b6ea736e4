package run_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// questionRecord is what the person has been asked.
type questionRecord struct {
	// openQuestions holds all that the person sees with each question.
	openQuestions   map[run.QuestionID]string
	closedQuestions []run.QuestionID
}

// auditQuestions holds that an id stands for one unchanged question, and that only its answer closes it.
func (w *world) auditQuestions(in run.Input, events []run.Event) {
	open := map[run.QuestionID]string{}
	see := func(task plan.ID, q run.Question, subject any) {
		w.require(q.ID != "" && open[q.ID] == "" && !slices.Contains(w.closedQuestions, q.ID), "question: the id %q is used again", q.ID)
		open[q.ID] = fmt.Sprint(task, q, subject)
		before, known := w.openQuestions[q.ID]
		w.require(!known || before == open[q.ID], "question: %s has changed, and keeps its id", q.ID)
	}
	for _, q := range w.state.Questions {
		var subject string
		if q.Kind == run.ConfirmPlan {
			subject = toJSON(w.state.Plan())
		}
		see("", q, subject)
	}
	for _, t := range w.state.Tasks {
		if t.Question != nil {
			see(t.ID, *t.Question, len(t.Attempts))
		}
	}
	var answered []run.QuestionID
	for _, e := range events {
		if a, ok := e.Body.(run.PersonAnswered); ok && a.Question.ID != "" {
			answered = append(answered, a.Question.ID)
			w.require(open[a.Question.ID] == "", "question: %s is answered, and stays open", a.Question.ID)
		}
	}
	switch in := in.(type) {
	case run.Answer:
		if in.Question != "" {
			w.require(w.openQuestions[in.Question] != "", "question: the late answer to %s is taken", in.Question)
			w.require(slices.Equal(answered, []run.QuestionID{in.Question}), "question: the answer to %s goes to %v", in.Question, answered)
		}
	case run.Relayed:
	default:
		w.require(len(answered) == 0, "question: %T answers %v", in, answered)
	}
	for _, id := range slices.Sorted(maps.Keys(w.openQuestions)) {
		if open[id] == "" {
			w.closedQuestions = append(w.closedQuestions, id)
		}
	}
	w.openQuestions = open
}
