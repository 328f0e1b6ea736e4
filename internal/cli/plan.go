package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func (a *invocation) planCommand() *cobra.Command {
	o := runOptions{planOnly: true}
	var asMermaid bool
	cmd := &cobra.Command{
		Use:   `plan ["GOAL"]`,
		Short: "Print the checked plan and its longest chain, and run no task",
		Example: `  symphony plan "Implement user login" > plan.yaml
  symphony plan --plan plan.yaml`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.json && asMermaid {
				return errTwoFormats
			}
			if o.goal, err = a.readGoal(args); err != nil {
				return err
			}
			p, err := a.plan(cmd.Context(), o)
			switch {
			case err != nil:
			case o.json:
				err = printJSON(a.out, p)
			case asMermaid:
				_, err = io.WriteString(a.out, report.Flowchart(p))
			default:
				tui.NewScreen(a.out, a.environ).Plan(p)
			}
			return err
		},
	}
	o.goalFlags(cmd)
	cmd.Flags().BoolVar(&o.json, "json", false, "print the plan as JSON")
	cmd.Flags().BoolVar(&asMermaid, "mermaid", false, "print the task graph as a Mermaid chart")
	return cmd
}

// plan reads a written plan, or has the planner make a plan in a run that stays pending.
func (a *invocation) plan(ctx context.Context, o runOptions) (p plan.Plan, err error) {
	loaded, err := a.project(o.settingsFile).Load(ctx)
	if err != nil {
		return p, err
	}
	defer loaded.Close()
	request, err := o.request(nil)
	if err != nil {
		return p, err
	}
	if request.Plan != nil || request.Workflow != "" {
		if o.id != "" && a.withRun(ctx, o.id, func(*store.Log) error { return nil }) == nil {
			return p, fmt.Errorf("run %s exists, and `plan` does not change it: give the plan to `symphony run --id %[1]s`, or leave out --id to check it", o.id)
		}
		written, err := loaded.WrittenPlan(request)
		if err != nil {
			return p, err
		}
		return *written, nil
	}
	screen := tui.NewScreen(a.err, a.environ)
	f := a.newForeground(ctx, loaded, o, screen)
	defer f.host.Stop()
	if err := f.prepare(ctx, request); err != nil {
		return p, err
	}
	readPlan := func(s *run.State) { p = s.Plan() }
	if err := f.log.View(ctx, readPlan); err != nil || len(p.Tasks) > 0 {
		return p, err
	}
	status, err := f.awaitPlan(ctx)
	if err = errors.Join(err, f.log.View(ctx, readPlan)); err != nil {
		return p, err
	}
	if len(p.Tasks) == 0 {
		screen.Summary(status, report.Gain{})
		screen.NextSteps(status)
		return p, exitFor(status.State)
	}
	screen.Field("to run", "symphony run --id "+string(status.ID))
	return p, nil
}

// awaitPlan starts the run, and returns once it has a plan or has stopped without one. Meanwhile it puts the
// planner's questions to the person at the terminal.
func (f *foreground) awaitPlan(ctx context.Context) (status report.Status, err error) {
	err = f.start(ctx)
	for more := true; more && err == nil; {
		if status, err = f.host.Wait(ctx); err != nil || len(status.Tasks) > 0 {
			break
		}
		more, err = f.askAboutPlan(ctx, status.Questions)
	}
	return status, err
}
