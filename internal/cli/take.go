package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) takeCommand() *cobra.Command {
	var settingsFile string
	cmd := &cobra.Command{
		Use:   "take ID TASK",
		Short: "Do a task yourself: stop its agent, and print the path of a folder with its work",
		Long: `Stop a task's agent, and print the path of a folder that holds its work so far,
with setup done. The rest of the run goes on. Run it again to bring the folder
up to date with the run's branch: your edits stay, and conflicts are marked.`,
		Example: `  cd "$(symphony take login api)"`,
		Args:    between(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLoadedRun(cmd.Context(), args[0], settingsFile, func(ctx context.Context, loaded *app.App) error {
				return a.take(ctx, loaded, run.ID(args[0]), plan.ID(args[1]))
			})
		},
	}
	settingsFlag(cmd, &settingsFile)
	return cmd
}

func (a *invocation) take(ctx context.Context, loaded *app.App, id run.ID, task plan.ID) error {
	screen := tui.NewScreen(a.err, a.environ)
	// Taking a task clears its question, so the question is read first.
	var about [][2]string
	if err := loaded.Store.Log(id).View(ctx, func(s *run.State) { about = describeTask(s, s.Task(task)) }); err != nil {
		return err
	}
	folder, err := loaded.TakeFolder(ctx, id, task)
	if err != nil {
		return err
	}
	for _, field := range about {
		screen.Field(field[0], field[1])
	}
	for _, c := range folder.Conflicts {
		if c.Marked {
			screen.Field("conflict", c.Path+`: marked in the file, where "landed" is the branch`)
		} else {
			screen.Field("conflict", c.Path+": the file has only one side: "+c.Message)
		}
	}
	a.showNotes(folder)
	screen.Field("when done", fmt.Sprintf("symphony submit %s %s, with --to-agent to have the agent go on from your files", id, task))
	_, err = fmt.Fprintln(a.out, folder.Path)
	return err
}

// describeTask returns the labels and texts that tell a person what a task is, and why it needs them.
func describeTask(s *run.State, t *run.Task) (fields [][2]string) {
	if t == nil {
		return nil
	}
	add := func(label, text string) {
		if text != "" {
			fields = append(fields, [2]string{label, text})
		}
	}
	add("task", fmt.Sprintf("%s: %s", t.ID, t.Goal))
	add("context", t.Background)
	add("writes", strings.Join(t.Writes, ", "))
	add("rules", strings.Join(t.Constraints, "\n"))
	for _, a := range t.Acceptance {
		add("must pass", a.Run)
		add("must hold", a.Judge+a.Manual)
		if len(a.Contains) > 0 {
			add("must say", fmt.Sprintf("each of %q, in submit's --note", a.Contains))
		} else if len(a.AnyOf) > 0 {
			add("must say", fmt.Sprintf("one of %q, in submit's --note", a.AnyOf))
		}
	}
	if t.Question != nil && t.Question.Kind != run.Taken {
		add("why", run.Setback{Summary: t.Question.Text, Evidence: t.Question.Evidence}.String())
	} else if len(t.Setbacks) > 0 {
		add("why", t.Setbacks[len(t.Setbacks)-1].String())
	}
	if waits := s.WaitsFor(t); len(waits) > 0 {
		add("waits for", english.List(waits)+": take the task again once that work has landed, to get it")
	}
	return fields
}

func (a *invocation) showNotes(folder app.Folder) {
	for _, note := range folder.Notes {
		tui.NewScreen(a.err, a.environ).Note(note)
	}
}

// loadForRun returns the app of a run that exists, with its store open. The caller closes it.
func (a *invocation) loadForRun(ctx context.Context, id, settingsFile string) (*app.App, error) {
	if err := a.withRun(ctx, id, func(*store.Log) error { return nil }); err != nil { // An unknown id creates no store.
		return nil, err
	}
	loaded, err := a.project(settingsFile).Load(ctx)
	if err != nil {
		return nil, err
	}
	if err := loaded.UseStore(ctx); err != nil {
		loaded.Close()
		return nil, err
	}
	return loaded, nil
}

// withLoadedRun calls do with the app of a run that exists. A signal ends do's context, so that do can clean up.
func (a *invocation) withLoadedRun(ctx context.Context, id, settingsFile string, do func(context.Context, *app.App) error) error {
	loaded, err := a.loadForRun(ctx, id, settingsFile)
	if err != nil {
		return err
	}
	defer loaded.Close()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process.
	if err = do(ctx, loaded); err != nil && ctx.Err() != nil {
		return exit{code: exitFailed, err: errors.New("interrupted; no work is lost, and it is safe to run the command again")}
	}
	return err
}
