package delivery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// updates returns the steps that tell people what they have not been told. None depends on another.
func (s itemState) updates() []step {
	var all []postComment
	var steps []step
	if s.ticket != nil {
		if stage := s.ticketStatus(); stage != "" && stage != s.TicketStatus {
			steps = append(steps, setTicketStatus(stage))
		}
		all = append(all, postComment{topic: "progress", text: s.progressText()})
	}
	if s.run != nil && (s.ticket != nil || s.pull != nil) {
		all = slices.Concat(all, s.questions(), s.refusals())
	}
	if s.AfterMergeFailure != "" {
		all = append(all, postComment{topic: "after-merge", onPull: true, text: "The `afterMerge` command failed: " + inline(s.AfterMergeFailure) + ". `symphony serve` printed where its output is."})
	}
	return slices.Concat(s.pullUpdates(), steps, s.unposted(all))
}

// pullUpdates is what reviewers are told.
func (s itemState) pullUpdates() (steps []step) {
	if s.pull == nil || s.pullClosed() || s.run == nil {
		return nil
	}
	var all []postComment
	for _, o := range s.run.Overlaps {
		if topic := "overlap " + string(o.Run); !slices.ContainsFunc(all, func(c postComment) bool { return c.topic == topic }) {
			all = append(all, postComment{topic: topic, onPull: true, text: fmt.Sprintf("Run %s, which is not merged either, also works on %s. Whichever is merged second may need changes.",
				code(string(o.Run)), codes(s.run.SharedWith(o.Run)))})
		}
	}
	if s.publishable() && s.pullAtHead() {
		if s.BodySeq != s.run.seq {
			steps = append(steps, updatePull{})
		}
		all = append(all, s.replies()...)
		if s.unattended && s.run.done() && s.roundLimitReached() && s.settings.Rounds > 0 && len(s.newFeedback()) > 0 {
			all = append(all, postComment{topic: fmt.Sprint("capped ", len(s.run.Feedback)), onPull: true, text: s.roundLimitText()})
		}
	}
	return append(steps, s.unposted(all)...)
}

func (s itemState) roundLimitText() string {
	return fmt.Sprintf("There is more feedback after %s of changes, which is the limit, so this needs a person. Comment `/symphony continue` to allow as many again.",
		english.Count(s.run.Rounds, "round"))
}

func (s itemState) ticketStatus() TicketStatus {
	switch {
	case s.pullMerged() && s.Finished:
		return Done
	case s.run == nil || s.Withdrawn || s.pullClosed():
		return ""
	case s.run.done() && (s.pull != nil || s.workEnded()), s.TicketStatus == InReview:
		return InReview
	}
	return InProgress
}

func (s itemState) unposted(all []postComment) (steps []step) {
	for _, c := range all {
		if c.text = clip(c.text, maxBody); s.Posted[c.topic] != digest(c.text) {
			steps = append(steps, c)
		}
	}
	return steps
}

// questions are asked on the ticket if there is one. Each is a comment of its own, so that people are notified.
func (s itemState) questions() (all []postComment) {
	ask := func(task plan.ID, attempts int, q run.Question) {
		subject, verbs := "The run", q.VerbsFor(task)
		if task != "" {
			subject = "Task " + code(string(task))
		}
		var answers []string
		if q.Kind == run.AgentAsks {
			answers = append(answers, code(fmt.Sprintf("/symphony say %s ANSWER", task)))
		}
		for _, verb := range verbs {
			answers = append(answers, code(fmt.Sprintf("/symphony %s %s", verb, task)))
		}
		all = append(all, postComment{
			topic: "question " + digest(string(task), fmt.Sprint(attempts), q.Text, s.timesAnswered(task)), onPull: s.ticket == nil,
			text: paragraphs("**"+subject+" needs a person:** "+inline(q.Text), fenced(q.Evidence, maxEvidence),
				"Answer with a comment: "+strings.Join(answers, ", ")+". Further words are passed on as a note."),
		})
	}
	if s.Withdrawn || s.pullClosed() {
		return nil
	}
	for _, q := range s.run.Questions {
		ask("", 0, q)
	}
	for _, t := range s.run.Tasks {
		if t.Question != nil {
			ask(t.ID, t.Attempts, *t.Question)
		}
	}
	return all
}

// timesAnswered tells a question of the run's that has come back from the one before it. For a task, its attempts do.
func (s itemState) timesAnswered(task plan.ID) string {
	if task != "" {
		return ""
	}
	return fmt.Sprint(s.run.answers)
}

func (s itemState) refusals() (all []postComment) {
	for _, c := range s.commands() {
		for _, r := range s.run.Relayed {
			if r.Key == c.ID && r.Refusal != "" {
				all = append(all, postComment{topic: "refusal " + c.ID, onPull: c.onPull, text: code("/symphony "+c.verb) + " was not carried out: " + inline(r.Refusal)})
			}
		}
	}
	return all
}

// replies answers each thread in its place, and the rest of a round in one comment.
func (s itemState) replies() (all []postComment) {
	for round, f := range s.run.Feedback {
		var tasks []plan.ID
		about := map[plan.ID][]string{}
		for _, r := range f.Items {
			switch outcome := s.outcomeText(r.Task); {
			case outcome == "":
			case r.Thread != "":
				all = append(all, postComment{topic: fmt.Sprintf("reply %d %s", round, r.Thread), onPull: true, thread: r.Thread, text: outcome})
			default:
				if about[r.Task] == nil {
					tasks = append(tasks, r.Task)
				}
				about[r.Task] = append(about[r.Task], source(r))
			}
		}
		for _, task := range tasks {
			all = append(all, postComment{topic: "reply " + string(task), onPull: true, text: paragraphs("On "+strings.Join(slices.Compact(about[task]), ", ")+":", s.outcomeText(task))})
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(c postComment) bool {
		repeated := seen[c.topic]
		seen[c.topic] = true
		return repeated
	})
}

func source(r run.FeedbackItem) string {
	if r.CICheck != "" {
		return "the failed check " + code(r.CICheck)
	}
	return "what " + inline(r.From) + " wrote"
}

// outcomeText is empty while a task has not ended.
func (s itemState) outcomeText(id plan.ID) string {
	t := s.run.task(id)
	switch {
	case t.State == run.Degraded:
		return "This was not addressed: " + inline(t.Reason)
	case t.State != run.Done:
		return ""
	case t.Commit == "":
		return paragraphs("No file was changed.", quoted(answer(t), maxEvidence))
	}
	return paragraphs("Changed in "+string(t.Commit)+".", quoted(answer(t), maxEvidence))
}

func (v *runView) task(id plan.ID) report.TaskStatus {
	if i := slices.IndexFunc(v.Tasks, func(t report.TaskStatus) bool { return t.ID == id }); i >= 0 {
		return v.Tasks[i]
	}
	return report.TaskStatus{}
}

func answer(t report.TaskStatus) string {
	if strings.TrimSpace(t.Output) != "" {
		return t.Output
	}
	return t.Report.Summary
}

// postComment makes the case's one comment on a topic read so.
type postComment struct {
	topic, text string
	onPull      bool
	thread      string
}

func (c postComment) apply(ctx context.Context, l *reconciliation) (err error) {
	comment := Comment{Marker: l.marker(c.topic), Text: l.mask(c.text)}
	if c.onPull {
		if i := slices.IndexFunc(l.pull.Comments, func(n PullComment) bool { return n.Marker == comment.Marker }); i >= 0 {
			comment.ID = l.pull.Comments[i].ID
		}
		err = l.Forge.PostPullComment(ctx, *l.pull, c.thread, comment)
	} else {
		if i := slices.IndexFunc(l.ticket.Comments, func(old Comment) bool { return old.Marker == comment.Marker }); i >= 0 {
			comment.ID = l.ticket.Comments[i].ID
		}
		err = l.Trackers[l.Ticket.Tracker].PostComment(ctx, *l.ticket, comment)
	}
	if err != nil {
		return err
	}
	if l.Posted == nil {
		l.Posted = map[string]string{}
	}
	l.Posted[c.topic] = digest(c.text)
	return nil
}

type setTicketStatus TicketStatus

func (m setTicketStatus) apply(ctx context.Context, l *reconciliation) error {
	err := l.Trackers[l.Ticket.Tracker].SetStatus(ctx, *l.ticket, TicketStatus(m))
	if err == nil {
		l.TicketStatus = TicketStatus(m)
	}
	return err
}
