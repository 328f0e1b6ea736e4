package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/codemap"
)

func (a *invocation) graphCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "graph [REF]",
		Short: "Print the packages of a commit, by default HEAD, and what each depends on",
		Args:  between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			repo, err := a.repo(ctx)
			if err != nil {
				return err
			}
			commit, err := repo.Resolve(ctx, append(args, "HEAD")[0])
			if err != nil {
				return err
			}
			graph, err := app.CodeMap(repo).Packages(ctx, commit)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(a.out, codemap.Graph{Packages: append([]codemap.Package{}, graph.Packages...)})
			}
			screen := tui.NewScreen(a.out, a.environ)
			var rows [][]string
			for _, p := range graph.Packages {
				rows = append(rows, []string{p.Name, p.Dir, strings.Join(p.DependsOn, ", ")})
			}
			screen.Table([]string{"package", "folder", "depends on"}, rows)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
