package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) answerCommands() []*cobra.Command {
	return []*cobra.Command{
		a.answerCommand(run.Approve, "Accept waiting work, without running its agent again"),
		a.answerCommand(run.Reject, "Send waiting work back to its agent, with a note"),
		a.answerCommand(run.Retry, "Give a task its retries back"),
		a.answerCommand(run.Skip, "Give up a task, and tell the tasks that depend on it"),
	}
}

func (a *invocation) answerCommand(verb run.Verb, short string) *cobra.Command {
	answer := run.Answer{Verb: verb}
	cmd := &cobra.Command{
		Use:   string(verb) + " ID [TASK]",
		Short: short,
		Long: short + ".\nWith --question, this answers that question alone, and is refused once it has changed.\n" +
			"With neither that nor a task, this answers the run's own question, or else every escalated task.",
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				answer.Task = plan.ID(args[1])
			}
			return a.steer(cmd.Context(), args[0], answer)
		},
	}
	cmd.Flags().StringVar(&answer.Note, "note", "", "the reason, in `TEXT` that agents are shown")
	questionFlag(cmd, &answer.Question)
	return cmd
}

// questionFlag adds the flag that names a question. An empty id is refused, because the answer would otherwise
// apply to whatever is open.
func questionFlag(cmd *cobra.Command, id *run.QuestionID) {
	cmd.Flags().StringVar((*string)(id), "question", "", "answer only the question with this `ID`, as status shows it")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("question") && *id == "" {
			return errors.New("--question is empty: `symphony status` shows the id of each question")
		}
		return nil
	}
}

// steer records a person's input, which a live run acts on at once. These commands host no run, so for a run
// that has stopped, steer prints how to resume it.
func (a *invocation) steer(ctx context.Context, id string, in run.Input) error {
	return a.withRun(ctx, id, func(log *store.Log) error { return a.post(ctx, log, in) })
}

func (a *invocation) post(ctx context.Context, log *store.Log, in run.Input) error {
	decision, err := log.Post(ctx, in)
	if ambiguous, ok := errors.AsType[run.AmbiguousAnswer](err); ok {
		return listChoices(log.ID, ambiguous)
	} else if err != nil {
		return err
	}
	screen := tui.NewScreen(a.out, a.environ)
	for _, e := range decision.Events {
		if answer, _ := e.Body.(run.PersonAnswered); answer.Question.ID != "" {
			screen.Field("question", fmt.Sprintf("%s: %s", answer.Question.ID, report.OneLine(answer.Question.Text, 200)))
		}
		screen.Progress(e)
	}
	return log.View(ctx, func(s *run.State) {
		if command := commandToGoOn(s, decision); command != "" {
			screen.Field("to go on", command)
		}
	})
}

// listChoices words the refusal of an ambiguous answer with the command for each question.
func listChoices(id run.ID, e run.AmbiguousAnswer) error {
	text := fmt.Sprintf("%q fits %d questions, so name one:", e.Verb, len(e.Questions))
	for _, q := range e.Questions {
		text += fmt.Sprintf("\n  symphony %s %s --question %s  # %s", e.Verb, id, q.ID, report.OneLine(q.Text, 200))
	}
	return run.Refusal(text)
}

// commandToGoOn returns the command that acts on a person's input, or "" if none is needed.
func commandToGoOn(s *run.State, decision run.Decision) string {
	for _, e := range decision.Events {
		_, mailed := e.Body.(run.MailSent)
		switch answer, _ := e.Body.(run.PersonAnswered); {
		case mailed && s.Task(e.Task).Question != nil && len(s.Task(e.Task).Question.Verbs()) > 0: // A message is no answer.
			q := s.Task(e.Task).Question
			return fmt.Sprintf("symphony %s %s %s --question %s, or another answer, since the task still waits for one", q.Verbs()[0], s.ID, e.Task, q.ID)
		case answer.Verb == run.Skip && answer.Question.Kind.IsObstacle():
			return ""
		case answer.Question.Kind == run.DeliveryFailed:
			return "symphony run --id " + string(s.ID) + " --pr, unless symphony serve is running"
		case answer.Question.Kind.IsObstacle():
			return "symphony serve, unless it is running"
		}
	}
	switch {
	case s.Live || s.End.Status == run.RunDone:
		return ""
	case s.PlanOnly && len(s.Tasks) == 0:
		return "symphony plan --id " + string(s.ID)
	}
	return "symphony run --id " + string(s.ID)
}

func (a *invocation) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID [TASK]",
		Short: "Stop a run, or one task, and keep its work",
		Args:  between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				return a.steer(cmd.Context(), args[0], run.Answer{Verb: run.CancelTask, Task: plan.ID(args[1])})
			}
			return a.withRun(cmd.Context(), args[0], func(log *store.Log) error { return a.cancel(cmd.Context(), log) })
		},
	}
}

// cancel returns once the run's agents have stopped and their work is saved.
func (a *invocation) cancel(ctx context.Context, log *store.Log) error {
	decision, err := log.Post(ctx, run.Cancel{Reason: "a person cancelled it"})
	if err != nil {
		return err
	}
	if len(decision.Events) > 0 {
		for e, err := range log.Events(ctx, decision.Events[0].Seq-1, true) {
			if _, ended := e.Body.(run.Ended); err != nil {
				return err
			} else if ended {
				break
			}
		}
	}
	_, err = fmt.Fprintf(a.out, "Run %[1]s is stopped, and its work is kept. To go on: symphony run --id %[1]s\n", log.ID)
	return err
}
