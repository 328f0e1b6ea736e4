package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/tui"
)

func (a *app) contextCommand() *cobra.Command {
	var settingsFile string
	cmd := &cobra.Command{
		Use:   "context ID TASK",
		Short: "Print what a task's agent was last told, or would be told now",
		Args:  between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := a.project(settingsFile).Engine(cmd.Context())
			if err != nil {
				return err
			}
			defer e.Memory.Close()
			return a.withRun(cmd.Context(), args[0], func(log *store.Log) error {
				text, err := e.Context(cmd.Context(), log, plan.ID(args[1]))
				if err == nil {
					_, err = fmt.Fprint(a.out, tui.Inert(text))
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&settingsFile, "config", "", "read settings from `FILE`, not from symphony.yaml")
	return cmd
}
