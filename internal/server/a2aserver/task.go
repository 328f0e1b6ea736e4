package a2aserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

const (
	diffType = "text/x-diff"
	// maxDiff bounds the diff in a result. The run's branch has the whole change.
	maxDiff = 1 << 20
)

// contextFile holds the context that a client chose for a run, if it chose one.
func contextFile(log *store.Log) string { return filepath.Join(string(log.Files()), "a2a-context") }

func contextOf(log *store.Log) string {
	chosen, _ := os.ReadFile(contextFile(log))
	return cmp.Or(string(chosen), string(log.ID))
}

// task returns a run as an A2A task.
func (s server) task(ctx context.Context, log *store.Log) (*a2a.Task, error) {
	task := &a2a.Task{ID: a2a.TaskID(log.ID), ContextID: contextOf(log)}
	var status report.Status
	err := log.View(ctx, func(current *run.State) {
		status = report.StatusOf(current, time.Now())
		state, changed := stateOf(status, current.NeedsResume(time.Now())), current.Now
		message := a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart(progress(status)))
		if message.ID = fmt.Sprint(current.ID, "-", current.Seq); state == a2a.TaskStateInputRequired {
			message.Parts = askFor(status, current.Plan())
		} else if state.Terminal() { // A finished A2A task takes no input, so a person has to answer elsewhere.
			for _, need := range report.Needs(current) {
				message.Parts = append(message.Parts, a2a.NewTextPart(fmt.Sprintf("The run needs a person: %s. See `symphony status %s`.", need.Text, current.ID)))
			}
		}
		task.Status = a2a.TaskStatus{State: state, Message: message, Timestamp: &changed}
		s.shown.note(current, answerable(status))
	})
	if err == nil && status.ID == "" { // It has been pruned.
		return nil, noSuchRun(log.ID)
	}
	if err != nil || !task.Status.State.Terminal() {
		return task, err
	}
	task.Artifacts = []*a2a.Artifact{{ID: "result", Name: "result", Parts: a2a.ContentParts{a2a.NewTextPart(result(status)), a2a.NewDataPart(status)}}}
	diff, err := s.host.Patch(ctx, status.ID, change.Change{Before: status.Base, After: status.Head}, maxDiff)
	if diff != "" {
		task.Artifacts = append(task.Artifacts, &a2a.Artifact{ID: "diff", Name: "diff", Parts: a2a.ContentParts{{Content: a2a.Text(diff), MediaType: diffType}}})
	}
	return task, err
}

// stateOf asks for input as soon as anything waits for a person, even while other tasks go on. It first lets
// the planner answer an amendment, so that the client learns the outcome. If due is set, the host is about to
// resume the run.
func stateOf(status report.Status, due bool) a2a.TaskState {
	switch {
	case status.State == run.RunDone:
		return a2a.TaskStateCompleted
	case status.State == run.RunFailed:
		return a2a.TaskStateFailed
	case status.State == run.RunCancelled:
		return a2a.TaskStateCanceled
	case (status.Live || due) && awaitsPlanner(status):
		return a2a.TaskStateWorking
	case len(answerable(status)) > 0, !status.Live && !due:
		return a2a.TaskStateInputRequired
	default:
		return a2a.TaskStateWorking
	}
}

func awaitsPlanner(status report.Status) bool {
	return slices.ContainsFunc(status.Amendments, func(a report.Amendment) bool { return a.Outcome == "" }) &&
		!slices.ContainsFunc(status.Questions, func(q run.Question) bool {
			return q.Kind == run.ConfirmAmendment || q.Kind == run.Fault || q.Kind == run.AgentDenied || q.Kind == run.CannotResume
		})
}

func progress(status report.Status) string {
	var done int
	var working []plan.ID
	planned := slices.DeleteFunc(slices.Clone(status.Tasks), func(t report.TaskStatus) bool { return t.Dropped })
	for _, t := range planned {
		switch t.State {
		case run.Done:
			done++
		case run.Working:
			working = append(working, t.ID)
		default:
		}
	}
	text := fmt.Sprintf("Run %s: %s. Tasks done: %d of %d.", status.ID, status.State, done, len(planned))
	if len(working) > 0 {
		text += " At work: " + english.List(working) + "."
	}
	lines := []string{strings.TrimSpace(text + " " + status.Reason)}
	if n := len(status.Amendments); n > 0 {
		last := status.Amendments[n-1]
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("Amendment %d is %s: %s", n, cmp.Or(last.Outcome, "open"), last.Reason), ": "))
	}
	for _, pause := range status.Pauses {
		lines = append(lines, strings.TrimSuffix("The "+pause.Describe(time.UTC)+": "+pause.Detail, ": "))
	}
	if status.Wait != nil {
		lines = append(lines, "The run: "+status.Wait.Text)
	}
	for _, t := range status.Tasks {
		if t.Wait != nil {
			lines = append(lines, fmt.Sprintf("Task %s: %s", t.ID, t.Wait.Text))
		}
	}
	return strings.Join(lines, "\n")
}

// result describes what landed and what did not. It includes the answers of tasks that changed no files.
func result(status report.Status) string {
	lines := []string{"Nothing has landed."}
	if status.Head != status.Base {
		lines[0] = fmt.Sprintf("The branch %s is at %s, on top of %s.", status.Branch, status.Head, status.Base)
	}
	for _, t := range status.Tasks {
		said := cmp.Or(t.Reason, t.Report.Summary)
		if t.State == run.Done && len(t.Files) == 0 {
			said = t.Output
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("Task %s: %s. %s", t.ID, t.ShownState(), said)))
		if len(t.Unverified) > 0 {
			lines = append(lines, fmt.Sprintf("Task %s is unverified by %s.", t.ID, english.List(t.Unverified)))
		}
	}
	return strings.Join(slices.Concat(lines, status.Notices), "\n")
}

// question is one thing that waits for input.
type question struct {
	ID       run.QuestionID   `json:"id"`
	Task     plan.ID          `json:"task,omitempty"`
	Kind     run.QuestionKind `json:"kind"`
	Text     string           `json:"text"`
	Evidence string           `json:"evidence,omitempty"`
	Verbs    []run.Verb       `json:"verbs"`
}

func questionsOf(status report.Status) []question {
	all := []question{}
	for _, q := range status.Questions {
		all = append(all, question{q.ID, "", q.Kind, q.Text, q.Evidence, report.OfferedVerbs(q, "")})
	}
	for _, t := range status.Tasks {
		if q := t.Question; q != nil {
			verbs := q.VerbsFor(t.ID)
			if q.Kind == run.AgentAsks {
				verbs = append(verbs, say)
			}
			all = append(all, question{q.ID, t.ID, q.Kind, q.Text, q.Evidence, verbs})
		}
	}
	return all
}

// answerable returns the questions that a client is to answer. A task that a person has taken waits for that person.
func answerable(status report.Status) []question {
	return slices.DeleteFunc(questionsOf(status), func(q question) bool { return q.Kind == run.Taken })
}

// askFor returns the open questions in two forms: as text for a model, and as data for a program.
func askFor(status report.Status, p plan.Plan) a2a.ContentParts {
	questions := questionsOf(status)
	paragraphs := []string{progress(status)}
	for i := range questions {
		q := &questions[i]
		if q.Kind == run.ConfirmPlan {
			q.Evidence = string(p.YAML())
		}
		subject := "The run"
		if q.Task != "" {
			subject = "Task " + string(q.Task)
		}
		if q.Kind == run.Taken {
			paragraphs = append(paragraphs, fmt.Sprintf("%s waits for the person who has taken it, until they run `symphony submit %s %s`.", subject, status.ID, q.Task))
			continue
		}
		var replies []string
		for _, verb := range q.Verbs {
			if verb != run.Reply { // In text, say does the same.
				replies = append(replies, strings.Join(strings.Fields(fmt.Sprintln(verb, q.Task, q.ID)), " "))
			}
		}
		paragraphs = append(paragraphs, strings.TrimSpace(fmt.Sprintf("%s needs an answer: %s\n%s", subject, q.Text, q.Evidence))+
			strings.TrimRight(fmt.Sprintf("\nReply with one of %q. A colon and a note may follow. %s", replies, report.NoteHint(run.Question{Kind: q.Kind})), " "))
	}
	if len(questions) == 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Reply %q to go on. If the budget is spent, a person must first raise it in the settings.", resume))
	}
	return a2a.ContentParts{a2a.NewTextPart(strings.Join(paragraphs, "\n\n")), a2a.NewDataPart(map[string][]question{"questions": questions})}
}
