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
	"github.com/symphony/symphony/internal/store"
)

type runOptions struct {
	goal, planFile, workflow, id, base, settingsFile string
	attachments                                      []string
	parallel                                         int
	trace, json, confirm, allowRed, web              bool
	plain, planOnly, pr                              bool
	issue                                            string
	images                                           []app.File // the ticket's
}

// goalFlags are those that `run` and `plan` share.
func (o *runOptions) goalFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.planFile, "plan", "", "a written plan, YAML or JSON, in `FILE`")
	f.StringVar(&o.workflow, "workflow", "", "follow the workflow `NAME`, with no planner")
	f.StringVar(&o.id, "id", "", "the run's `ID`; a run that exists is resumed")
	f.StringVar(&o.base, "base", "HEAD", "the `REF` to start from")
	settingsFlag(cmd, &o.settingsFile)
	f.StringArrayVar(&o.attachments, "attach", nil, "show the image in `FILE` to agents that accept images")
}

func (a *invocation) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   `run ["GOAL"]`,
		Short: "Plan, work, verify, and land on the branch symphony/ID",
		Long: `Plan a goal, have agents work on its tasks at the same time, and land each on
the branch symphony/ID once the gates pass. Your checkout is never changed.

Exit codes: 0 done, 1 failed or cancelled, 2 bad input or set-up,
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
	f.BoolVar(&o.plain, "plain", false, "print line by line, even on a terminal")
	f.BoolVar(&o.json, "json", false, "print the final status as JSON, alone on standard output")
	f.BoolVar(&o.confirm, "confirm", false, "approve the plan before any task starts")
	f.StringVar(&o.issue, "issue", "", "work on the Linear or GitHub ticket `KEY`, and open a pull request")
	f.BoolVar(&o.pr, "pr", false, "push the branch, and open a pull request")
	f.BoolVar(&o.web, "web", false, "serve the dashboard while the run lasts, and wait for answers there")
	f.BoolVar(&o.allowRed, "allow-red", false, "go on although gates fail on the base")
	return cmd
}

func (a *invocation) run(ctx context.Context, o runOptions) (err error) {
	// A closed pipe, as after `| head`, is no reason to stop agents.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	screen := tui.NewScreen(a.out, a.environ)
	if o.json {
		screen = tui.NewScreen(a.err, a.environ)
	}
	s, err := a.open(ctx, o.settingsFile)
	if err != nil {
		return err
	}
	defer s.close()
	var c *courier
	if o.pr || o.issue != "" {
		if c, err = newCourier(ctx, s, o, screen); err != nil {
			return err
		}
		if t := c.ticket; t != nil {
			o.id, o.goal, o.images = string(t.ID), t.Goal, t.Attachments
		}
	}
	l, err := a.prepareLaunch(ctx, s, o, screen)
	if err != nil {
		return err
	}
	if o.web {
		stop, err := l.openWeb(ctx)
		if err != nil {
			return err
		}
		defer stop()
	}
	defer l.closeView()

	var status report.Status
	var sent receipt
	work := func() (err error) {
		status, err = l.work(ctx)
		return err
	}
	if c == nil {
		err = work()
	} else {
		sent, err = c.escort(ctx, l.Created.ID, work)
	}
	if err != nil {
		return err
	}
	remotes, err := l.Engine.Repo.Remotes(ctx)
	if err != nil {
		return err
	}
	screen.Summary(status)
	screen.NextSteps(status)
	if sent.URL != "" {
		showOutcome(screen, sent.Outcome)
	} else {
		screen.Publishing(status, remotes)
	}
	if o.json {
		if err := printJSON(a.out, status); err != nil {
			return err
		}
	}
	if sent.undelivered != nil {
		return exit{code: exitFailed, err: fmt.Errorf("%w\nno work is lost: `symphony run --id %s --pr` tries again", sent.undelivered, status.ID)}
	}
	return exitFor(status.State)
}

// work returns once the run has stopped, and no answer at the terminal moves it on.
func (l *attendance) work(ctx context.Context) (status report.Status, err error) {
	for again := true; again; {
		if status, err = l.attend(ctx); err != nil {
			return status, err
		}
		// A run that another process abandoned is ours to finish.
		again = status.Abandoned()
		if !again {
			if again, err = l.stayForAnswer(ctx, &status); err != nil {
				return status, err
			}
		}
		if !again && !l.options.web {
			if again, err = l.confirmPlan(ctx, l.Log, status, l.screen); err != nil {
				return status, err
			}
		}
		l.Opened.Plan = nil
	}
	return status, nil
}

// confirmPlan asks at the terminal, if there is one, and says whether to go on.
func (a *invocation) confirmPlan(ctx context.Context, log *store.Log, status report.Status, screen *tui.Screen) (bool, error) {
	if len(status.Questions) == 0 || status.Questions[0].Kind != run.ConfirmPlan {
		return false, nil
	}
	if err := log.View(ctx, func(s *run.State) { screen.Plan(s.Plan()) }); err != nil {
		return false, err
	}
	if !a.agree(fmt.Sprintf("Run these %d tasks?", len(status.Tasks))) {
		return false, nil
	}
	_, err := log.Post(ctx, run.Answer{Verb: run.Approve})
	return err == nil, err
}
