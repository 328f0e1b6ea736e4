package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

func (a *invocation) syncCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "sync ID",
		Short: "Merge the base branch into the run's branch, through the gates",
		Long: `Merge the base branch into the run's branch, through the gates. An agent works
on the merge only if it conflicts or fails a gate. A run also does this by
itself before it ends.`,
		Args: between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.steerAndResume(cmd.Context(), args[0], o, syncRequest(run.ID(args[0])))
		},
	}
	o.resumeFlags(cmd)
	return cmd
}

// syncRequest asks a run to merge its base branch.
func syncRequest(id run.ID) steering {
	return steering{
		post:     func(ctx context.Context, host *app.Host) error { return host.Sync(ctx, id) },
		settled:  func(s *run.State) bool { return s.SyncOutcome().Settled() },
		conclude: concludeSync,
	}
}

// concludeSync says what a sync has merged, or returns why the run's branch still lacks something.
func concludeSync(s *run.State, screen *tui.Screen) error {
	outcome := s.SyncOutcome()
	checked, merge := outcome.Checked, outcome.Merge
	switch {
	case checked.Problem != "":
		return exit{code: exitFailed, err: errors.New(checked.Problem)}
	case merge != nil && merge.Question != nil:
		return exit{code: exitEscalated, err: fmt.Errorf("%s is not merged, because task %s needs you: %s\n"+
			"If newer commits of %[1]s solve that, run `symphony skip %[4]s %[2]s` and sync again", merge.Merge.Name, merge.ID, merge.Question.Text, s.ID)}
	case merge != nil && merge.Ended() && merge.Phase != run.Done:
		return exit{code: exitFailed, err: fmt.Errorf("%s is not merged, because task %s is %s: %s", merge.Merge.Name, merge.ID, merge.Phase, merge.Reason)}
	case s.HasRedBase():
		next := "sync again"
		if merge != nil && !merge.Ended() { // It was ordered before the gates had run on the base.
			next = fmt.Sprintf("run `symphony skip %s %s` and sync again", s.ID, merge.ID)
		}
		return exit{code: exitEscalated, err: fmt.Errorf("the gates fail on the base, at %s: once the base branch has a fix, %s", s.Base.Short(), next)}
	case !outcome.Settled():
		return exitUnfinished(s, fmt.Errorf("%s is not merged yet, because run %s is %s: the request stands, and is carried out when the run goes on",
			cmp.Or(checked.Name, "the base branch"), s.ID, s.Status()))
	case merge == nil:
		screen.Field("sync", fmt.Sprintf("%s is up to date with %s", s.ID.Branch(), checked.Name))
	case merge.AttemptCount() == 0:
		screen.Field("sync", fmt.Sprintf("merged %s at %s into %s, with no repair", checked.Name, checked.Theirs.After.Short(), s.ID.Branch()))
	default:
		screen.Field("sync", fmt.Sprintf("merged %s at %s into %s, with a repair in %s: see `symphony diff %s %s`",
			checked.Name, checked.Theirs.After.Short(), s.ID.Branch(), english.Count(len(merge.Files()), "file"), s.ID, merge.ID))
	}
	return nil
}
