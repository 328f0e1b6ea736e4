package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/plan"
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
		Long:  short + ".\nWithout a task, this answers the run's own question, or else every escalated task.",
		Args:  between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				answer.Task = plan.ID(args[1])
			}
			return a.steer(cmd.Context(), args[0], answer)
		},
	}
	cmd.Flags().StringVar(&answer.Note, "note", "", "the reason, in `TEXT` that agents are shown")
	return cmd
}

func (a *invocation) sayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   `say ID TASK "TEXT"`,
		Short: "Send mail to a task's agent; the task does not land until it is read",
		Args:  between(3, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.steer(cmd.Context(), args[0], run.SendMail{To: plan.ID(args[1]), Text: args[2]})
		},
	}
}

// steer records a person's input, which a live run acts on at once. These commands host no run, so for a run
// that has stopped, steer prints how to resume it.
func (a *invocation) steer(ctx context.Context, id string, in run.Input) error {
	return a.withRun(ctx, id, func(log *store.Log) error {
		decision, err := log.Post(ctx, in)
		if err != nil {
			return err
		}
		screen := tui.NewScreen(a.out, a.environ)
		for _, e := range decision.Events {
			screen.Progress(e)
		}
		return log.View(ctx, func(s *run.State) {
			if command := commandToGoOn(s, decision); command != "" {
				screen.Field("to go on", command)
			}
		})
	})
}

// commandToGoOn returns the command that acts on a person's input, or "" if none is needed.
func commandToGoOn(s *run.State, decision run.Decision) string {
	for _, e := range decision.Events {
		_, mailed := e.Body.(run.MailSent)
		switch answer, _ := e.Body.(run.PersonAnswered); {
		case mailed && s.Task(e.Task).Question != nil && len(s.Task(e.Task).Question.Verbs()) > 0: // A message is no answer.
			return fmt.Sprintf("symphony %s %s %s, or another answer, since the task still waits for one", s.Task(e.Task).Question.Verbs()[0], s.ID, e.Task)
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
