// Package cli is the command line, with one file for each command. Commands read flags, print and ask
// questions. Package app does their work on runs.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// The exit codes.
const (
	exitDone      = 0
	exitFailed    = 1
	exitBadInput  = 2
	exitEscalated = 3
	exitPaused    = 4
)

// exit is an error that carries an exit code. Any other error means bad input or setup.
type exit struct {
	code int
	err  error // nil if there is nothing more to print
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func exitFor(status run.Status) error {
	if code := exitCode(status); code != exitDone {
		return exit{code: code}
	}
	return nil
}

func exitCode(status run.Status) int {
	switch status {
	case run.RunDone:
		return exitDone
	case run.RunEscalated:
		return exitEscalated
	case run.RunPaused:
		return exitPaused
	default:
		return exitFailed
	}
}

// invocation is what commands use of the process: its folder, its environment and its standard files.
type invocation struct {
	dir      string
	environ  []string
	in       *os.File
	out, err *os.File
	// sandboxOptional lets the demo run on a machine where the sandbox does not work.
	sandboxOptional bool
}

// Main runs the command line, and returns the exit code.
func Main() int {
	a := &invocation{dir: ".", environ: os.Environ(), in: os.Stdin, out: os.Stdout, err: os.Stderr}
	err := a.root().ExecuteContext(a.showingWaits(context.Background(), tui.NewScreen(a.err, a.environ)))
	if err == nil {
		return exitDone
	}
	e := exit{code: exitBadInput, err: err}
	if errors.As(err, &e); e.err != nil {
		fmt.Fprintln(a.err, "symphony:", report.Inert(e.err.Error()+app.CommandLineHint(e.err)))
	}
	return e.code
}

// showingWaits returns a context whose slow steps are shown on a screen.
func (a *invocation) showingWaits(ctx context.Context, screen *tui.Screen) context.Context {
	return slow.Print(ctx, func(text string) { screen.Field("still", a.project("").EnvironMasker().Mask(text)) })
}

// Root returns the tree of commands, from which the reference manual is generated.
func Root() *cobra.Command { return new(invocation).root() }

func (a *invocation) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "symphony",
		Short: "Turn one goal into one verified branch, with coding agents working at once",
		Example: `  symphony demo
  symphony run "Implement user login"`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       version(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if name := cmd.Name(); name != "check" && name != "init" { // These are about the files in the current folder.
				a.dir = a.project("").InCheckout().Dir
			}
			return a.refuseAgent(cmd)
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Begin", []*cobra.Command{a.demoCommand(), a.initCommand(), a.doctorCommand()}},
		{"Work", []*cobra.Command{a.runCommand(), a.planCommand(), a.serveCommand(), a.workerCommand()}},
		{"Look", []*cobra.Command{a.watchCommand(), a.statusCommand(), a.eventsCommand(), a.logsCommand(), a.diffCommand(), a.previewCommand(), a.contextCommand(), a.graphCommand(), a.reportCommand(), a.digestCommand(), a.checkCommand()}},
		{"Steer", append(a.answerCommands(), a.sayCommand(), a.takeCommand(), a.submitCommand(), a.amendCommand(), a.syncCommand(), a.mergeCommand(), a.cancelCommand())},
		{"Maintain", []*cobra.Command{a.memoryCommand(), a.cleanCommand(), a.pruneCommand(), a.schemaCommand()}},
		{"For agents", []*cobra.Command{a.toolCommand(), a.mcpCommand(), a.mailHookCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}

// between is cobra.RangeArgs, with an error that shows the right form.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s is missing from `%s`", strings.Fields(cmd.Use)[len(args)+1], cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%s: too many for `%s`; put quotes around text with spaces", english.Count(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := report.NewJSONEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
