package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
)

// answerNamed applies an answer to the question whose id it has.
func (d *decider) answerNamed(a Answer) error {
	task, q, err := d.OpenQuestion(a.Question)
	switch {
	case err != nil:
		return err
	case a.Task != "" && a.Task != task && a.Task != q.Undo:
		return refuse("question %s is not about task %s", q.ID, a.Task)
	case a.Plan != nil && (q.Kind != ConfirmPlan || a.Verb != Approve):
		return refuse("only the approval of a plan can come with an edited plan")
	case task != "":
		return d.tryAnswerTask(d.byID[task], a)
	}
	return d.tryAnswerRun(q, a)
}

// answerByTask applies an answer that names only a task.
func (d *decider) answerByTask(a Answer) error {
	// A failed undo is a question about the whole run, but people will answer it by naming its task.
	if i := slices.IndexFunc(d.Questions, func(q Question) bool { return q.Undo == a.Task }); i >= 0 {
		if err := d.refuseOutdated(a, ""); err != nil {
			return err
		}
		return d.tryAnswerRun(d.Questions[i], a)
	}
	t, err := d.Lookup(a.Task)
	if err != nil {
		return err
	}
	if err := d.refuseOutdated(a, t.ID); err != nil {
		return err
	}
	return d.tryAnswerTask(t, a)
}

// answerUnnamed applies an answer that names neither a question nor a task.
func (d *decider) answerUnnamed(a Answer) error {
	if err := d.refuseOutdated(a, ""); err != nil {
		return err
	}
	fitting := slices.DeleteFunc(slices.Clone(d.Questions), func(q Question) bool { return !q.fits(a.Verb) })
	if d.Asks(ConfirmAmendment) { // The plan is out of date until its amendment is answered.
		fitting = slices.DeleteFunc(fitting, func(q Question) bool { return q.Kind == ConfirmPlan })
	}
	if len(fitting) == 0 {
		return d.answerEveryTask(a)
	}
	// The only answer to a refused agent is to try again, so there is nothing to choose between several of them.
	if len(fitting) > 1 && slices.ContainsFunc(fitting, func(q Question) bool { return q.Kind != AgentDenied }) {
		return AmbiguousAnswer{Verb: a.Verb, Questions: fitting}
	}
	for _, q := range fitting {
		d.answerRun(q, a)
	}
	return nil
}

// answerEveryTask answers each task that the verb fits. Retry also restores failed tasks, and probes paused agents.
func (d *decider) answerEveryTask(a Answer) error {
	refusal := refuse("nothing in run %s waits for %q: see `symphony status %s`", d.ID, a.Verb, d.ID)
	var answered, outdated bool
	for _, t := range d.Tasks {
		if err := d.refuseOutdated(a, t.ID); err != nil {
			refusal, outdated = err, true
			continue
		}
		if t.Question == nil && (a.Verb != Retry || t.Phase != Failed) || t.Question != nil && t.Question.Kind == Taken {
			continue
		}
		if err := d.tryAnswerTask(t, a); err != nil {
			refusal = err
		} else {
			answered = true
		}
	}
	switch {
	case a.Verb == Retry && d.canProbe():
		d.recordAnswer("", Question{}, a)
	case answered:
	case a.Verb == Reject && d.OpenAmendment() != nil && !outdated:
		d.endAmendment(AmendmentWithdrawn, withNote("a person withdrew it", a.Note))
	default:
		return refusal
	}
	return nil
}

// AmbiguousAnswer is the [Refusal] of an answer that names no question, and fits several of the run's own.
type AmbiguousAnswer struct {
	Verb      Verb
	Questions []Question
}

func (e AmbiguousAnswer) Error() string {
	choices := make([]string, len(e.Questions))
	for i, q := range e.Questions {
		text, _, _ := strings.Cut(q.Text, "\n")
		choices[i] = fmt.Sprintf("%s (%s)", q.ID, english.Shorten(text, 200))
	}
	return fmt.Sprintf("%q fits %d questions, so name one by its id: %s", e.Verb, len(choices), strings.Join(choices, "; "))
}

func (e AmbiguousAnswer) Unwrap() error { return Refusal(e.Error()) }
