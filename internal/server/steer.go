package server

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

// Answer is a person's decision.
type Answer struct {
	Verb run.Verb       `json:"verb" required:"true"`
	Need run.QuestionID `json:"need,omitempty" jsonschema:"The id of the need that is meant. If that is no longer open, the answer is refused."`
	Task plan.ID        `json:"task,omitempty" jsonschema:"With neither a need nor a task, this answers the run's own question, or else every escalated task. It is refused if it fits several of the run's own."`
	Note string         `json:"note,omitempty" empty:"ok" jsonschema:"The verb reply needs a note, which answers the agent's question."`
	Plan *string        `json:"plan,omitempty" jsonschema:"An edit of the plan that this answer approves, as YAML. Both take effect, or neither. It needs the id of the need."`
}

// PlanEdit is a person's edit of the plan.
type PlanEdit struct {
	Text string         `json:"text" required:"true"`
	Need run.QuestionID `json:"need,omitempty" jsonschema:"The id of the need that showed the plan. If that is no longer open, the edit is refused."`
}

// verbs are all that an [Answer] can say.
var verbs = []run.Verb{run.Approve, run.Reject, run.Retry, run.Reply, run.Skip, run.CancelTask}

// Message is mail from a person.
type Message struct {
	To   plan.ID `json:"to" required:"true"`
	Text string  `json:"text" required:"true"`
}

func (a *api) answer(r *http.Request, in Answer) (view.Run, error) {
	if !slices.Contains(verbs, in.Verb) {
		return view.Run{}, problemf(http.StatusUnprocessableEntity, "%.40q is no verb: use one of %s", in.Verb, english.List(verbs))
	}
	answer := run.Answer{Verb: in.Verb, Question: in.Need, Task: in.Task, Note: in.Note}
	if in.Plan != nil {
		p, err := a.parsePlan(r, *in.Plan)
		if err != nil {
			return view.Run{}, err
		}
		answer.Plan = &p
	}
	if err := a.refuseIfRunIsOver(r, in.Need); err != nil {
		return view.Run{}, err
	}
	return a.post(r, in.Task, answer)
}

// refuseIfRunIsOver refuses a question of a run that has failed or was cancelled. The run keeps the question in case
// it is resumed, but the API does not list it among the needs, so its id comes from a page that is out of date.
func (a *api) refuseIfRunIsOver(r *http.Request, id run.QuestionID) error {
	refusal, err := fromState(a, r, func(s *run.State) error {
		if _, q, _ := s.OpenQuestion(id); q.ID != "" && s.End.Status.Over() && !q.Kind.IsObstacle() {
			return run.Refusal(fmt.Sprintf("run %s is %s: resume it before you answer", s.ID, s.End.Status))
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

func (a *api) probe(r *http.Request) (view.Run, error) { return a.post(r, "", run.Probe{}) }

func (a *api) sendMail(r *http.Request, m Message) (view.Run, error) {
	return a.post(r, m.To, run.SendMail{To: m.To, Text: m.Text})
}

func (a *api) cancelRun(r *http.Request) (view.Run, error) {
	return a.post(r, "", run.Cancel{Reason: "a person cancelled it"})
}

func (a *api) editPlan(r *http.Request, in PlanEdit) (view.Run, error) {
	p, err := a.parsePlan(r, in.Text)
	if err == nil {
		err = a.refuseIfRunIsOver(r, in.Need)
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.post(r, "", run.EditPlan{Plan: p, Question: in.Need})
}

func (a *api) parsePlan(r *http.Request, text string) (plan.Plan, error) {
	vocabulary, err := fromState(a, r, func(s *run.State) plan.Vocabulary { return s.Rules.Vocabulary() })
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := plan.Parse("plan", []byte(text), vocabulary)
	return p, refusedOrUnusable(err)
}

// post passes a person's input to a run, and returns the run as it is afterwards. If task is set, the task
// must exist.
func (a *api) post(r *http.Request, task plan.ID, in run.Input) (view.Run, error) {
	log, err := a.log(r)
	if err == nil && task != "" {
		err = a.requireTask(r, task)
	}
	if err == nil {
		_, err = a.Runner.Steer(r.Context(), log.ID, in)
	}
	if err != nil {
		return view.Run{}, err
	}
	return a.getRun(r)
}
