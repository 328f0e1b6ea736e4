package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func (a *invocation) diffCommand() *cobra.Command {
	var settingsFile string
	var stat bool
	cmd := &cobra.Command{
		Use:   "diff ID [TASK]",
		Short: "Print the change of a run or of one task, also while its agent works",
		Long: `Print what a run has landed, or the latest work of one task, as a unified diff with
secrets masked. When piped, it includes binary files, and git apply takes it. For a
task that has landed, it is the commit that landed, with the work of the task's group.`,
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			form, onTerminal := git.ForApply, term.IsTerminal(int(a.out.Fd()))
			if stat {
				form = git.AsStat
			} else if onTerminal {
				form = git.ForReading
			}
			return a.withLoadedRun(cmd.Context(), args[0], settingsFile, func(ctx context.Context, loaded *app.App) error {
				text, err := loaded.WholeDiff(ctx, run.ID(args[0]), optionalTask(args), form)
				if err != nil {
					return err
				}
				if text == "" {
					fmt.Fprintln(a.err, "No file has changed so far.")
				}
				if onTerminal {
					text = report.Inert(text)
				}
				_, err = io.WriteString(a.out, text)
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "print only the files, and how many lines of each changed")
	settingsFlag(cmd, &settingsFile)
	return cmd
}

func (a *invocation) previewCommand() *cobra.Command {
	var settingsFile string
	cmd := &cobra.Command{
		Use:   "preview ID [TASK]",
		Short: "Print the path of a throwaway folder with the work so far, and with setup done",
		Long: `Print the path of a throwaway folder with what a run has landed, or with the latest
work of one task, and with setup done. Nothing that you do there affects the run.`,
		Example: `  cd "$(symphony preview login)" && npm start`,
		Args:    between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLoadedRun(cmd.Context(), args[0], settingsFile, func(ctx context.Context, loaded *app.App) error {
				folder, err := loaded.PreviewFolder(ctx, run.ID(args[0]), optionalTask(args))
				if err != nil {
					return err
				}
				a.showNotes(folder)
				_, err = fmt.Fprintln(a.out, folder.Path)
				return err
			})
		},
	}
	settingsFlag(cmd, &settingsFile)
	return cmd
}

// optionalTask returns the TASK of the arguments ID [TASK].
func optionalTask(args []string) plan.ID {
	if len(args) < 2 {
		return ""
	}
	return plan.ID(args[1])
}
