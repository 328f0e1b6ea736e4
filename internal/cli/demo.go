package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/symphony/symphony/internal/cli/demo"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/run"
)

const demoRun = "login"

func (a *invocation) demoCommand() *cobra.Command {
	var web bool
	cmd := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a feature in a sample repository, with scripted agents and no key",
		Long: `Make a small Go monorepo in DIR, by default a new temporary folder, and build
"user login" there. The agents' answers are scripted, so no key and no network
is needed. The rest is an ordinary run, which is amended halfway. It needs git
and Go.`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.demo(cmd.Context(), append(args, "")[0], web)
		},
	}
	cmd.Flags().BoolVar(&web, "web", false, "show it in the dashboard, where its plan waits for your approval")
	return cmd
}

func (a *invocation) demo(ctx context.Context, dir string, web bool) (err error) {
	inside := *a
	inside.environ = demo.Environ(a.environ)
	if inside.dir, err = demo.Create(ctx, dir, inside.environ); err != nil {
		return err
	}
	quoted, err := syntax.Quote(inside.dir, syntax.LangBash)
	if err != nil {
		return err
	}
	screen := tui.NewScreen(a.out, a.environ)
	screen.Field("demo", "a small monorepo (db, api, web) in "+inside.dir)
	screen.Field("scripted", "the agents' answers, and only those: no model is called.\nThe plan's checks, the leases, git and the gates are real.")
	screen.Field("watch", "db renames a method while web adds a call to the old name.\nGit merges the two cleanly, and the result does not build.")
	screen.Field("halfway", fmt.Sprintf("while agents work, the demo does what this command does:\nsymphony amend %s %q", demoRun, demo.Amendment))
	fmt.Fprintln(a.out)

	// The demo's agent is a script of Symphony's own, so it may run without a sandbox.
	inside.sandboxOptional = true
	err = inside.inForeground(ctx, runOptions{goal: demo.Goal, id: demoRun, base: "HEAD", web: web, confirm: web}, runAndAmend)

	fmt.Fprintln(a.out)
	screen.Field("first", "cd "+quoted)
	if err == nil {
		screen.Field("then try", `symphony logs login web      # the broken build, and its repair
symphony events login        # all that happened
cat .demo/agent.sh           # the scripted agent
symphony merge login && go run ./cmd/pinboard`)
		screen.Field("for real", `symphony run "YOUR GOAL"     # in a repository of your own`)
	}
	return err
}

// runAndAmend does the demo's run, and amends it once the first task has landed and others have started.
func runAndAmend(ctx context.Context, f *foreground) error {
	if err := f.host.UseStore(ctx); err != nil {
		return err
	}
	var amending sync.WaitGroup
	defer amending.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()
	amending.Go(func() {
		err := f.host.Store.Log(demoRun).Until(running, func(s *run.State) bool { return len(s.Landings) > 0 && s.Live && s.Halt == nil })
		if err == nil {
			_, err = f.host.Amend(running, demoRun, run.Amend{Text: demo.Amendment})
		}
		if err != nil && running.Err() == nil {
			f.screen.Note("the demo could not amend its run: " + err.Error())
		}
	})
	return f.run(ctx)
}
