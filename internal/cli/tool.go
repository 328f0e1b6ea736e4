package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/agent/team"
)

func (a *invocation) toolCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "tool [NAME ['JSON']]",
		Short:   "Call a team tool, from within an attempt",
		Example: `  symphony tool send '{"to": "web", "text": "The field is now userId"}'`,
		Args:    between(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			call := [2]string{1: "{}"}
			copy(call[:], args)
			text, err := team.Call(cmd.Context(), a.environ, call[0], []byte(call[1]))
			if err != nil {
				return exit{code: exitFailed, err: err}
			}
			_, err = fmt.Fprintln(a.out, text)
			return err
		},
	}
}

func (a *invocation) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "mcp",
		Short:  "Serve the team's tools to an agent, over standard input and output",
		Hidden: true,
		Args:   between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return team.ServeMCP(cmd.Context(), a.environ, a.in, a.out)
		},
	}
}

func (a *invocation) mailHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "mail-hook",
		Short:  "Hand Claude Code its new mail, after one of its own tools",
		Hidden: true,
		Args:   between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			mail := func() (string, error) { return team.FetchMail(cmd.Context(), a.environ) }
			if err := acp.ServeHook(a.in, a.out, mail); err != nil {
				return exit{code: exitFailed, err: err} // Claude Code would show exit code 2 to its model as a blocking error.
			}
			return nil
		},
	}
}
