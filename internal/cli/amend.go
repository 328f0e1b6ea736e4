package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/run"
)

func (a *invocation) amendCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   `amend ID "TEXT"`,
		Short: "Add to or change the goal of a live, stopped or finished run",
		Long: `Add to or change the goal of a run. The planner revises the plan, and agents
whose tasks stay the same work on. If no process works on the run, this one
resumes it, and exits as "run" does. Otherwise it ends once the plan is revised.

If the amendment is not applied, the exit code is never 0.`,
		Example: `  symphony amend login "Also let users sign out"
  symphony amend login --confirm - < changes.md`,
		Args: between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if namesPlanFile(args[1]) {
				return fmt.Errorf("the amendment is only the name of a file: did you mean `symphony run --id %s --plan %s`?", args[0], args[1])
			}
			text, err := a.readText("amendment", args[1], run.MaxAmendment, errLargeAmendment)
			if err != nil {
				return err
			}
			return a.amend(cmd.Context(), run.ID(args[0]), run.Amend{Text: text, Confirm: o.confirm}, o)
		},
	}
	o.resumeFlags(cmd)
	cmd.Flags().BoolVar(&o.confirm, "confirm", false, "approve the change to the plan before it applies")
	return cmd
}

var errLargeAmendment = fmt.Errorf("the amendment is larger than the limit of %d KiB: say it more briefly", run.MaxAmendment>>10)

func (a *invocation) amend(ctx context.Context, id run.ID, amend run.Amend, o runOptions) error {
	var number int
	own := func(s *run.State) *run.Amendment { return s.Amendments[number-1] }
	return a.steerAndResume(ctx, string(id), o, steering{
		roles: []string{run.PlannerRole},
		post: func(ctx context.Context, host *app.Host) (err error) {
			if number, err = host.Amend(ctx, id, amend); err != nil && number > 0 {
				return errors.Join(err, amendmentKept(id, number))
			}
			return err
		},
		settled:  func(s *run.State) bool { return number == 0 || own(s).Outcome != "" || own(s).Proposal != nil },
		asks:     func(s *run.State) bool { return number > 0 && own(s).Proposal != nil },
		conclude: func(s *run.State, _ *tui.Screen) error { return exitForAmendment(s, own(s)) },
	})
}

// exitForAmendment returns nil only for an amendment that is applied.
func exitForAmendment(s *run.State, a *run.Amendment) error {
	switch {
	case a.Outcome == run.AmendmentApplied:
		return nil
	case a.Outcome != "":
		return exit{code: exitFailed, err: fmt.Errorf("amendment %d is %s, and changes nothing: %s", a.Number, a.Outcome, a.Reason)}
	case a.Proposal != nil && s.Asks(run.ConfirmAmendment):
		return exit{code: exitEscalated}
	}
	return exitUnfinished(s, amendmentKept(s.ID, a.Number))
}

func amendmentKept(id run.ID, number int) error {
	return fmt.Errorf("amendment %d is kept, but not applied yet: `symphony run --id %s` goes on with it", number, id)
}

// inheritedAmendments returns the numbers of the open amendments that no process works on.
func inheritedAmendments(s *run.State) (numbers []int) {
	for _, a := range s.Amendments {
		if a.Outcome == "" && !s.Live {
			numbers = append(numbers, a.Number)
		}
	}
	return numbers
}

// exitForInherited returns an error if one of these amendments has been refused, since its own command is no
// longer there to say so.
func exitForInherited(s *run.State, numbers []int) error {
	for _, number := range numbers {
		if a := s.Amendments[number-1]; a.Outcome == run.AmendmentRefused {
			return exitUnfinished(s, exitForAmendment(s, a))
		}
	}
	return nil
}
