package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// questions returns a comment for each question that waits for a person. It goes on the ticket, or on the
// pull request if there is no ticket or the question is about the pull request. Each question is a new comment,
// so that people are notified.
func (s itemState) questions() (all []postComment) {
	ask := func(t report.TaskStatus, q run.Question) {
		topic := []string{string(t.ID), fmt.Sprint(t.Attempts), q.Text, ""}
		if t.ID == "" { // A question about the run may be asked again after an answer.
			topic[3] = fmt.Sprint(s.run.answers)
		}
		c := postComment{onPull: s.ticket == nil, text: s.questionText(t, q)}
		if a := openAmendment(s.run.Status); a != nil && q.Kind == run.ConfirmAmendment {
			topic = append(topic, q.Evidence)
			if asked, ok := s.commandOf(*a); ok {
				c.onPull, c.thread = asked.onPull, asked.thread
			}
		}
		c.topic = "question " + digest(topic...)
		if q.Kind.IsObstacle() {
			c.topic = fmt.Sprint("obstacle ", q.Kind, " ", s.run.Obstacles[q.Kind].Raised)
			c.onPull = c.onPull || s.pull != nil && (q.Kind == run.FeedbackLimit || q.Kind == run.AfterMergeFailed)
		} else if s.Withdrawn || s.pullClosed() {
			return
		}
		all = append(all, c)
	}
	for _, q := range s.run.Questions {
		if q.Kind != run.DeliveryFailed || s.passFailed { // A pass that succeeds is about to withdraw that question.
			ask(report.TaskStatus{}, q)
		}
	}
	for _, t := range s.run.Tasks {
		if t.Question != nil {
			ask(t, *t.Question)
		}
	}
	return all
}

// questionText shows a question about a task or, if t is zero, about the run, and says how to answer it.
func (s itemState) questionText(t report.TaskStatus, q run.Question) string {
	subject := "The run"
	if t.ID != "" {
		subject = "Task " + code(string(t.ID))
	}
	named := strings.TrimSpace(fmt.Sprintf("%s %s", t.ID, q.ID))
	commandFor := func(verb run.Verb) string { return code(fmt.Sprintf("/symphony %s %s", verb, named)) }
	var answers []string
	for _, verb := range q.VerbsFor(t.ID) {
		if verb == run.Reply {
			answers = slices.Insert(answers, 0, code("/symphony say "+named+" ANSWER"))
		} else {
			answers = append(answers, commandFor(verb))
		}
	}
	person, submit := inline(report.PersonName(t.TakenBy)), code(fmt.Sprintf("symphony submit %s %s", s.Run, t.ID))
	evidence := q.Evidence
	if t.Folder != "" { // The path says something about the person's machine, and is of no use to others.
		evidence = strings.ReplaceAll(evidence, t.Folder, ".")
	}
	evidence = fenced(evidence, maxEvidence)
	switch q.Kind {
	case run.PlannerAsks:
		_, numbered, _ := strings.Cut(q.Text, "\n")
		return paragraphs("**The planner has questions before it plans:**", quoted(numbered, maxBody/4),
			"Comment "+commandFor(run.Approve)+", followed by your answers. Without answers, the planner decides.")
	case run.ConfirmAmendment:
		return paragraphs("**The amended plan waits for approval.** It would:", evidence,
			"Comment "+commandFor(run.Approve)+" to apply it, or "+commandFor(run.Reject)+" to withdraw the amendment. With a reason after that, the planner tries again.")
	case run.Taken:
		return fmt.Sprintf("**%s is taken by %s.** No agent works on it. It goes on when they hand it in with %s.", subject, person, submit)
	case run.Returned:
		return paragraphs(fmt.Sprintf("**%s is back with %s:** %s", subject, person, inline(strings.TrimPrefix(q.Text, run.ReturnedPrefix))), evidence,
			"They can correct the work, and hand it in again with "+submit+". Or answer with a comment: "+strings.Join(answers, ", ")+".")
	default:
		return paragraphs("**"+subject+" needs a person:** "+inline(q.Text), evidence,
			"Answer with a comment: "+strings.Join(answers, ", ")+". Further words are passed on as a note.")
	}
}
