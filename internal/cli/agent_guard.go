package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/proc"
)

// personalCommands act in a person's name: what they record outranks the goal, and overrules reviewers.
var personalCommands = []string{"approve", "reject", "retry", "skip", "cancel", "say", "amend", "take", "submit", "sync", "merge"}

// refuseAgent returns an error if an agent of a run calls a command that only a person may give. `run` is one of
// them for the agent's own run, because it can change the plan.
//
// The sandbox keeps agents from the store. Without it an agent has all of the user's rights, and this check only
// stops an agent that does not know that it may not steer.
func (a *invocation) refuseAgent(cmd *cobra.Command) error {
	role, _ := proc.LookupEnv("SYMPHONY_ROLE", a.environ)
	ownRun, _ := proc.LookupEnv("SYMPHONY_RUN", a.environ)
	if role == "" || ownRun == "" {
		return nil
	}
	id, _ := cmd.Flags().GetString("id")
	if slices.Contains(personalCommands, cmd.Name()) || cmd.Name() == "run" && id == ownRun {
		return fmt.Errorf("only a person can use `%s`, and this is the %s agent of run %s: "+
			"to reach a person, use the team's `ask` tool, or say what you need in your final answer", cmd.CommandPath(), role, ownRun)
	}
	return nil
}
