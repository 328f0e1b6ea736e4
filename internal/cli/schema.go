package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/config/schema"
	"github.com/symphony/symphony/internal/document"
)

func (a *invocation) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema settings|plan|workflow",
		Short:     "Print a JSON Schema, for completion in editors",
		Args:      between(1, 1),
		ValidArgs: schema.Names,
		RunE: func(_ *cobra.Command, args []string) error {
			s := schema.Of(args[0])
			if s == nil {
				return fmt.Errorf("there is no schema %.40q%s", args[0], document.SuggestOrList(args[0], schema.Names))
			}
			return printJSON(a.out, s)
		},
	}
}
