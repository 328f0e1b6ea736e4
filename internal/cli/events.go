package cli

import (
	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) eventsCommand() *cobra.Command {
	var asJSON, follow bool
	cmd := &cobra.Command{
		Use:   "events ID",
		Short: "Print a run's event log",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			screen, encoder := tui.NewScreen(a.out, a.environ), report.NewJSONEncoder(a.out)
			return a.withRun(cmd.Context(), args[0], func(log *store.Log) error {
				for e, err := range log.Events(cmd.Context(), 0, follow) {
					if err == nil && asJSON {
						err = encoder.Encode(e)
					} else if err == nil {
						screen.Trace(e)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run ends")
	return cmd
}
