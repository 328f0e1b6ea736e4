package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) sayCommand() *cobra.Command {
	var question run.QuestionID
	var onlyMail bool
	cmd := &cobra.Command{
		Use:   `say ID TASK "TEXT"`,
		Short: "Send mail to a task's agent, or answer its question",
		Long: `Send mail to a task's agent. The task does not land until the mail is read.
If the agent has asked a question, the text is the reply to that question.
On a terminal, the command first shows the question, and asks whether that is meant.`,
		Args: between(3, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, task, text := cmd.Context(), plan.ID(args[1]), args[2]
			return a.withRun(ctx, args[0], func(log *store.Log) (err error) {
				if question == "" && !onlyMail {
					if question, err = a.questionToReplyTo(ctx, log, task); err != nil {
						return err
					}
				}
				if question == "" {
					return a.post(ctx, log, run.SendMail{To: task, Text: text})
				}
				return a.post(ctx, log, run.Answer{Verb: run.Reply, Question: question, Task: task, Note: text})
			})
		},
	}
	questionFlag(cmd, &question)
	cmd.Flags().BoolVar(&onlyMail, "mail", false, "only send mail, and leave the agent's question open")
	cmd.MarkFlagsMutuallyExclusive("question", "mail")
	return cmd
}

// questionToReplyTo returns the id of the question that a task's agent has asked. It returns "" if there is
// none, or if the person at the terminal says that their text does not answer it.
func (a *invocation) questionToReplyTo(ctx context.Context, log *store.Log, task plan.ID) (run.QuestionID, error) {
	var q run.Question
	err := log.View(ctx, func(s *run.State) {
		if t := s.Task(task); t != nil && t.Question != nil && t.Question.Kind == run.AgentAsks {
			q = *t.Question
		}
	})
	if err != nil || q.ID == "" || !a.atTerminal() {
		return q.ID, err
	}
	line, err := a.ask(fmt.Sprintf("Task %s asks: %s\nDoes your text answer that? If not, it is sent as mail. [y/N] ", task, report.Inert(q.Text)))
	if err != nil {
		return "", fmt.Errorf("nothing is sent: read your choice: %w", err)
	}
	if !isYes(line) {
		return "", nil
	}
	return q.ID, nil
}
