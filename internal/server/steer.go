package server

import (
	"net/http"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Answer is a person's decision.
type Answer struct {
	Verb run.Verb `json:"verb" required:"true"`
	Task plan.ID  `json:"task,omitempty" jsonschema:"Without one, this answers the run's own questions, or else every escalated task."`
	Note string   `json:"note,omitempty" empty:"ok"`
	Need string   `json:"need,omitempty" jsonschema:"The id of the need that is meant. If that is no longer open, the answer is refused."`
}

// Message is mail from a person.
type Message struct {
	To   plan.ID `json:"to" required:"true"`
	Text string  `json:"text" required:"true"`
}

func (a *api) answer(r *http.Request, in Answer) (view.Run, error) {
	if verbs := []run.Verb{run.Approve, run.Reject, run.Retry, run.Skip, run.CancelTask}; !slices.Contains(verbs, in.Verb) {
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "%.40q is no verb: use one of %s", in.Verb, english.List(verbs))
	}
	needs, err := fromState(a, r, report.Needs)
	if err != nil {
		return view.Run{}, err
	}
	var kind run.QuestionKind
	if i := slices.IndexFunc(needs, func(n report.Need) bool { return n.ID == in.Need }); i >= 0 {
		in.Task, kind = needs[i].Task, needs[i].Kind
	} else if in.Need != "" {
		return view.Run{}, run.Refusal("that question has been answered, or has changed: look at it again")
	}
	return a.post(r, in.Task, run.Answer{Verb: in.Verb, Task: in.Task, Note: in.Note, Kind: kind})
}

func (a *api) sendMail(r *http.Request, m Message) (view.Run, error) {
	return a.post(r, m.To, run.SendMail{To: m.To, Text: m.Text})
}

func (a *api) cancelRun(r *http.Request) (view.Run, error) {
	return a.post(r, "", run.Cancel{Reason: "a person cancelled it"})
}

func (a *api) editPlan(r *http.Request, edited Text) (view.Run, error) {
	vocabulary, err := fromState(a, r, func(s *run.State) plan.Vocabulary { return s.Rules.Vocabulary() })
	if err != nil {
		return view.Run{}, err
	}
	p, err := plan.Parse("plan", []byte(edited.Text), vocabulary)
	if err != nil {
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "%v", err)
	}
	return a.post(r, "", run.RevisePlan{Plan: p})
}

// post passes a person's input to a run, and returns the run as it is afterwards. If task is set, the task
// must exist.
func (a *api) post(r *http.Request, task plan.ID, in run.Input) (view.Run, error) {
	log, err := a.log(r)
	if err == nil && task != "" {
		_, err = a.findTask(r, task)
	}
	if err == nil {
		_, err = a.Runner.Steer(r.Context(), log.ID, in)
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.getRun(r)
}
