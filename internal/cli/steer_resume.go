package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/delivery"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// steering is a person's request that needs a process to work on the run.
type steering struct {
	// roles are the roles whose agents the request needs, besides those of the run's tasks.
	roles []string
	// merging is true if the command goes on to merge the run. It then pushes nothing, and advises nothing once the run is done.
	merging bool
	// post records the request.
	post func(context.Context, *app.Host) error
	// settled reports whether the request has its outcome. It is called only after post.
	settled func(*run.State) bool
	// asks, if set, reports whether the run's open question about the plan is for this command's user.
	asks func(*run.State) bool
	// conclude, if set, is called last, with the state in which the command leaves the run. It may print the
	// outcome. Its error becomes the command's, in place of the run's exit code.
	conclude func(*run.State, *tui.Screen) error
}

// errSettled ends the following of a run that is live in another process.
var errSettled = errors.New("the request has its outcome")

// resumeFlags adds the flags of a command that may resume a run in the foreground.
func (o *runOptions) resumeFlags(cmd *cobra.Command) {
	o.outputFlags(cmd)
	settingsFlag(cmd, &o.settingsFile)
}

// steerAndResume posts a request, and resumes the run as `run --id` does, with the same view, summary and exit
// codes. If the run is live in another process, it follows the run only until the request is settled, and then
// succeeds. It takes over if that process leaves work undone. If the run cannot be resumed, nothing is recorded.
func (a *invocation) steerAndResume(ctx context.Context, id string, o runOptions, request steering) error {
	if err := a.withRun(ctx, id, func(*store.Log) error { return nil }); err != nil { // An unknown id creates no store.
		return err
	}
	return a.inForeground(ctx, o, func(ctx context.Context, f *foreground) error {
		if err := f.prepare(ctx, app.Request{ID: run.ID(id), OnlyIfNeeded: true}); err != nil {
			return err
		}
		if !request.merging {
			if err := f.keepPullRequest(ctx); err != nil {
				return err
			}
		}
		if err := f.host.VerifyResume(ctx, request.roles...); err != nil {
			return err
		}
		// The host may resume the run as soon as the request is posted, and the request is not known until then.
		f.request, f.posted = &request, make(chan struct{})
		err := request.post(ctx, f.host.Host)
		if close(f.posted); err != nil {
			return err
		}
		status, err := f.work(ctx)
		if errors.Is(err, errSettled) {
			return f.leaveRunning(ctx)
		} else if err != nil {
			return err
		}
		return f.summarize(ctx, status)
	})
}

// keepPullRequest makes the command act as with --pr, if the run has a pull request.
func (f *foreground) keepPullRequest(ctx context.Context) error {
	has, err := delivery.HasPullRequest(ctx, f.host.Store, f.log.ID)
	if err != nil || !has {
		return err
	}
	status, err := f.log.Status(ctx)
	if err != nil {
		return err
	}
	f.publisher, _, err = newPublisher(ctx, f.host.Host, runOptions{pr: true}, f.screen)
	if status.Live { // The process that works on the run publishes it, and may have a token that this one lacks.
		return nil
	}
	return err
}

// settled reports whether the command may leave a run that it has followed up to the event seq. It may once its
// request has an outcome, unless the run is left with work and no process.
func (f *foreground) settled(ctx context.Context, seq int64) (settled bool, err error) {
	if f.request == nil {
		return false, nil
	}
	<-f.posted
	var questions []run.Question
	err = f.log.View(ctx, func(s *run.State) {
		settled = s.Seq == seq && !s.NeedsResume(time.Now()) && f.request.settled(s)
		if settled && f.request.asks != nil && f.request.asks(s) {
			questions = slices.Clone(s.Questions)
		}
	})
	if err != nil {
		return false, err
	}
	answered, err := f.askAboutPlan(ctx, questions)
	return settled && !answered, err
}

// leaveRunning ends a command whose request has its outcome, while another process goes on with the run.
func (f *foreground) leaveRunning(ctx context.Context) error {
	status, err := f.log.Status(ctx)
	if err == nil && f.options.json {
		err = printJSON(f.out, status)
	}
	if err != nil {
		return err
	}
	if len(status.Questions) > 0 {
		f.screen.NextSteps(status)
	}
	if status.Live {
		f.screen.Field("to follow", "symphony watch "+string(f.log.ID))
	}
	return f.conclude(ctx)
}

// conclude returns an error if the command's request, or an amendment that it has inherited, has not succeeded.
func (f *foreground) conclude(ctx context.Context) (outcome error) {
	err := f.log.View(ctx, func(s *run.State) {
		if f.request == nil {
			outcome = exitForInherited(s, f.inherited)
		} else if f.request.conclude != nil {
			outcome = f.request.conclude(s, f.screen)
		}
	})
	return cmp.Or(err, outcome)
}

// exitUnfinished ends a command whose request was not carried out. The exit code is the run's, but never 0.
func exitUnfinished(s *run.State, err error) error {
	return exit{code: cmp.Or(exitCode(s.Status()), exitFailed), err: err}
}
