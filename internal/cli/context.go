package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func (a *invocation) contextCommand() *cobra.Command {
	var settingsFile string
	cmd := &cobra.Command{
		Use:   "context ID TASK",
		Short: "Print what a task's agent was last told, or would be told now",
		Args:  between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			loaded, err := a.project(settingsFile).Load(ctx)
			if err != nil {
				return err
			}
			defer loaded.Close()
			if !loaded.HasStore(loaded.Repo) {
				return app.NoSuchRun(run.ID(args[0]), nil)
			}
			if err := loaded.UseStore(ctx); err != nil {
				return err
			}
			log, err := findRun(ctx, loaded.Store, args[0])
			if err != nil {
				return err
			}
			text, err := loaded.Brief(ctx, log.ID, plan.ID(args[1]))
			if err == nil {
				_, err = fmt.Fprint(a.out, report.Inert(text))
			}
			return err
		},
	}
	settingsFlag(cmd, &settingsFile)
	return cmd
}
