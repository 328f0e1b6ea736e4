package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

func (a *invocation) submitCommand() *cobra.Command {
	var o runOptions
	var note string
	var toAgent bool
	cmd := &cobra.Command{
		Use:   "submit ID TASK",
		Short: "Hand in the folder of a task that you took, through checks, review and gates",
		Long: `Hand in the files of a task's folder, committed or not. They go through the checks,
the review and the gates, and land under your name. If no process works on the
run, this one resumes it. The exit code is 3 if the work comes back to you.`,
		Args: between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, task := run.ID(args[0]), plan.ID(args[1])
			return a.steerAndResume(cmd.Context(), args[0], o, steering{
				post:     func(ctx context.Context, h *app.Host) error { return h.Submit(ctx, id, task, note, toAgent) },
				settled:  func(s *run.State) bool { return submissionSettled(s.Task(task)) },
				conclude: func(s *run.State, screen *tui.Screen) error { return concludeSubmission(s, s.Task(task), screen) },
			})
		},
	}
	cmd.Flags().StringVar(&note, "note", "", "what reviewers and later tasks should know, in `TEXT` that counts as the task's final answer")
	cmd.Flags().BoolVar(&toAgent, "to-agent", false, "give the task back to its agent, which goes on from your files")
	o.resumeFlags(cmd)
	return cmd
}

// submissionSettled reports whether submitted work has landed, has gone to an agent, or needs a person.
func submissionSettled(t *run.Task) bool {
	return t == nil || t.Takeover == nil || t.Ended() || t.Question != nil
}

func concludeSubmission(s *run.State, t *run.Task, screen *tui.Screen) error {
	switch {
	case t == nil:
		return exit{code: exitFailed, err: fmt.Errorf("the task is no longer in the plan of run %s", s.ID)}
	case t.Phase == run.Done && t.Commit == "":
		screen.Field("done", fmt.Sprintf("task %s is done, and has changed no file", t.ID))
		return nil
	case t.Phase == run.Done && t.LastEnded().Author.Person != "":
		screen.Field("landed", fmt.Sprintf("your work on %s is on %s", t.ID, s.ID.Branch()))
		return nil
	case t.Takeover == nil:
		screen.Field("returned", fmt.Sprintf("the agent of %s has your files", t.ID))
		return nil
	case t.Ended():
		return exit{code: exitFailed, err: fmt.Errorf("task %s is %s, so your work has not landed; it stays in its folder", t.ID, t.Phase)}
	case t.Question != nil:
		screen.Field("waiting", run.Setback{Summary: t.Question.Text, Evidence: t.Question.Evidence}.String())
		if t.Question.Kind == run.Returned {
			screen.Field("to go on", fmt.Sprintf("symphony take %s %s brings your folder up to date; then submit again", s.ID, t.ID))
		}
		return exit{code: exitEscalated}
	}
	when := "the run goes on"
	if waits := s.WaitsFor(t); len(waits) > 0 {
		when = "the work of " + english.List(waits) + " has landed"
	}
	screen.Field("waiting", fmt.Sprintf("your work on %s is handed in, and is checked once %s", t.ID, when))
	return exitUnfinished(s, nil)
}
