package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

type runOptions struct {
	goal, planFile, workflow, id, base, settingsFile string
	attachments                                      []string
	parallel                                         int
	trace, json, confirm, allowRed, web              bool
	plain, planOnly, pr                              bool
	issue                                            string
}

// goalFlags adds the flags that `run` and `plan` share.
func (o *runOptions) goalFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.planFile, "plan", "", "a written plan, YAML or JSON, in `FILE`")
	f.StringVar(&o.workflow, "workflow", "", "follow the workflow `NAME`, with no planner")
	f.StringVar(&o.id, "id", "", "the run's `ID`; a run that exists is resumed")
	f.StringVar(&o.base, "base", "HEAD", "the `REF` to start from")
	settingsFlag(cmd, &o.settingsFile)
	f.StringArrayVar(&o.attachments, "attach", nil, "show the image in `FILE` to agents that accept images")
}

// outputFlags adds the flags that say how a run in the foreground is shown.
func (o *runOptions) outputFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.plain, "plain", false, "print line by line, even on a terminal")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the final status as JSON, alone on standard output")
}

func (a *invocation) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   `run ["GOAL"]`,
		Short: "Plan, work, verify, and land on the branch symphony/ID",
		Long: `Plan a goal, have agents work on its tasks at the same time, and land each on
the branch symphony/ID once the gates pass. Your checkout is never changed.

Exit codes: 0 done, 1 failed or cancelled, 2 bad input or setup,
3 a person is needed, 4 the budget is spent.`,
		Example: `  symphony run "Implement user login"
  symphony run --plan plan.yaml --id login
  symphony run --id login        # resume
  symphony run --issue ENG-123
  symphony run - < ticket.md`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("parallel") && o.parallel < 1 {
				return errors.New("--parallel must be at least 1")
			}
			if o.goal, err = a.readGoal(args); err != nil {
				return err
			}
			return a.run(cmd.Context(), o)
		},
	}
	o.goalFlags(cmd)
	f := cmd.Flags()
	f.IntVar(&o.parallel, "parallel", 0, "let `N` agents work at once")
	f.BoolVar(&o.trace, "trace", false, "print each event")
	o.outputFlags(cmd)
	f.BoolVar(&o.confirm, "confirm", false, "approve the plan before any task starts")
	f.StringVar(&o.issue, "issue", "", "work on the Linear or GitHub ticket `KEY`, and open a pull request")
	f.BoolVar(&o.pr, "pr", false, "push the branch, and open a pull request")
	f.BoolVar(&o.web, "web", false, "serve the dashboard, and wait for answers there; on a terminal it stays until Ctrl-C")
	f.BoolVar(&o.allowRed, "allow-red", false, "continue although gates fail on the base")
	return cmd
}

func (a *invocation) run(ctx context.Context, o runOptions) error {
	return a.inForeground(ctx, o, func(ctx context.Context, f *foreground) error { return f.run(ctx) })
}

// inForeground loads the project, and calls do with a host for one run.
func (a *invocation) inForeground(ctx context.Context, o runOptions, do func(context.Context, *foreground) error) error {
	// A closed pipe, as after `| head`, is no reason to stop agents.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	screen := tui.NewScreen(a.out, a.environ)
	if o.json {
		screen = tui.NewScreen(a.err, a.environ)
	}
	ctx = a.showingWaits(ctx, screen)
	loaded, err := a.project(o.settingsFile).Load(ctx)
	if err != nil {
		return err
	}
	defer loaded.Close()
	f := a.newForeground(ctx, loaded, o, screen)
	defer f.host.Stop()
	return do(ctx, f)
}

func (f *foreground) run(ctx context.Context) (err error) {
	o := f.options
	var ticket *app.Request
	if o.pr || o.issue != "" {
		if f.publisher, ticket, err = newPublisher(ctx, f.host.Host, o, f.screen); err != nil {
			return err
		}
	}
	request, err := o.request(ticket)
	if err != nil {
		return err
	}
	if err := f.prepare(ctx, request); err != nil {
		return err
	}
	if o.web {
		closeWeb, err := f.openWeb(ctx)
		if err != nil {
			return err
		}
		defer closeWeb()
	}
	status, err := f.work(ctx)
	if err != nil {
		return err
	}
	return f.summarize(ctx, status)
}

// showEnd prints how the run ended and what to do next.
func (f *foreground) showEnd(ctx context.Context, status report.Status) error {
	remotes, err := f.host.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	if err := showSummary(ctx, f.screen, f.log, status); err != nil {
		return err
	}
	switch p := f.publisher; {
	case f.request != nil && f.request.merging && status.State == run.RunDone:
	case p != nil && p.outcome.URL != "":
		f.screen.NextSteps(status)
		showOutcome(f.screen, p.outcome)
	default:
		f.screen.NextSteps(status)
		f.screen.Publishing(status, remotes)
	}
	return nil
}

// summarize prints the command's last output, and returns its exit code as an error.
func (f *foreground) summarize(ctx context.Context, status report.Status) error {
	if !f.summarized {
		if err := f.showEnd(ctx, status); err != nil {
			return err
		}
	}
	if f.options.json {
		if err := printJSON(f.out, status); err != nil {
			return err
		}
	}
	if p := f.publisher; p != nil && p.err != nil {
		return exit{code: exitFailed, err: fmt.Errorf("%w\nno work is lost: `symphony run --id %s --pr` tries again", p.err, status.ID)}
	}
	if err := f.conclude(ctx); err != nil || status.State == run.RunPending && len(status.Tasks) > 0 && f.request != nil {
		return err // A request leaves a run pending only if the run does nothing but plan.
	}
	return exitFor(status.State)
}
