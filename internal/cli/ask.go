package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// askAboutPlan puts an open question about the plan to the person at the terminal, if there is one, and records
// the answer. It reports whether that question is now gone or changed. It does not resume the run.
func (f *foreground) askAboutPlan(ctx context.Context, questions []run.Question) (gone bool, err error) {
	i := slices.IndexFunc(questions, func(q run.Question) bool {
		return q.Kind == run.ConfirmPlan || q.Kind == run.ConfirmAmendment || q.Kind == run.PlannerAsks
	})
	if i < 0 || f.options.web {
		return false, nil
	}
	q, answer := questions[i], (*run.Answer)(nil)
	switch q.Kind {
	case run.ConfirmPlan:
		answer, err = f.confirmPlan(ctx)
	case run.ConfirmAmendment:
		answer = f.confirmAmendment(q)
	default:
		answer = f.answerPlanner(q)
	}
	if answer == nil || err != nil {
		return false, err
	}
	answer.Question, answer.Note = q.ID, f.host.Masker.Mask(answer.Note)
	decision, err := f.log.Post(ctx, *answer)
	if refusal, refused := errors.AsType[run.Refusal](err); refused {
		f.screen.Note("your answer is not used, because " + refusal.Error())
		return true, nil
	}
	if !f.showing.Load() {
		for _, e := range decision.Events {
			f.screen.Progress(e)
		}
	}
	return err == nil, err
}

// confirmPlan shows the plan. Unless the person approves it, the plan goes on waiting.
func (f *foreground) confirmPlan(ctx context.Context) (*run.Answer, error) {
	var tasks int
	err := f.log.View(ctx, func(s *run.State) {
		p := s.Plan()
		tasks = len(p.Tasks)
		f.screen.Plan(p)
	})
	if err != nil || !f.confirm(fmt.Sprintf("Run these %d tasks?", tasks)) {
		return nil, err
	}
	return &run.Answer{Verb: run.Approve}, nil
}

// confirmAmendment withdraws an amendment that the person does not approve, since it holds up the whole run.
func (f *foreground) confirmAmendment(q run.Question) *run.Answer {
	switch line, err := f.ask("\n" + report.Inert(q.Evidence) + "\nChange the plan in this way? [y/N] "); {
	case err != nil:
		return nil
	case isYes(line):
		return &run.Answer{Verb: run.Approve}
	}
	return &run.Answer{Verb: run.Reject}
}

// answerPlanner asks the planner's questions one by one. Each answer gets the number of its question.
func (f *foreground) answerPlanner(q run.Question) *run.Answer {
	heading := "\nThe planner asks before it plans. An empty answer leaves the choice to the planner.\n"
	var answers []string
	for i, question := range strings.Split(q.Text, "\n")[1:] {
		line, err := f.ask(heading + report.Inert(question) + "\n> ")
		if heading = ""; err != nil {
			return nil
		} else if line != "" {
			answers = append(answers, fmt.Sprintf("%d. %s", i+1, line))
		}
	}
	return &run.Answer{Verb: run.Approve, Note: strings.Join(answers, "\n")}
}
