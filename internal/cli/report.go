package cli

import (
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/store"
)

var errTwoFormats = errors.New("--json and --mermaid are two formats: give one")

func (a *invocation) reportCommand() *cobra.Command {
	var asJSON, asMermaid bool
	cmd := &cobra.Command{
		Use:   "report ID",
		Short: "Show where a run's time and tokens went",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && asMermaid {
				return errTwoFormats
			}
			return a.withRun(cmd.Context(), args[0], func(log *store.Log) error {
				r, err := report.Of(log.Events(cmd.Context(), 0, false), time.Now())
				switch {
				case err != nil:
				case asJSON:
					err = printJSON(a.out, r)
				case asMermaid:
					_, err = io.WriteString(a.out, r.Gantt())
				default:
					tui.NewScreen(a.out, a.environ).Report(r)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each task's timeline")
	cmd.Flags().BoolVar(&asMermaid, "mermaid", false, "print the timelines as a Mermaid chart")
	return cmd
}
