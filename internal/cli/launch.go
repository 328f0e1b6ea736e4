package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/cli/tui"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// attendance is one run that this process works on, or follows, for a person.
type attendance struct {
	*invocation
	*app.Launch
	options runOptions
	screen  *tui.Screen
	store   *store.Store
	view    *viewing
}

// check reads the files that the flags name, and refuses bad input.
func (s *session) check(o runOptions) (*app.Launch, error) {
	r := app.Request{
		ID: run.ID(o.id), Goal: o.goal, Workflow: o.workflow, Base: o.base, Attachments: o.images,
		Parallel: o.parallel, Confirm: o.confirm, AllowRed: o.allowRed, PlanOnly: o.planOnly,
	}
	if o.planFile != "" {
		data, err := readLimited(o.planFile, document.MaxSize)
		if err != nil {
			return nil, fmt.Errorf("read the plan: %w", err)
		}
		r.Plan = &app.File{Name: o.planFile, Data: data}
	}
	for _, file := range o.attachments {
		data, err := readLimited(file, app.MaxAttachment)
		if err != nil {
			return nil, fmt.Errorf("--attach %s: %w", file, err)
		}
		r.Attachments = append(r.Attachments, app.File{Name: file, Data: data})
	}
	return s.Check(s.engine, r)
}

func (a *invocation) prepareLaunch(ctx context.Context, s *session, o runOptions, screen *tui.Screen) (l *attendance, err error) {
	l = &attendance{invocation: a, options: o, screen: screen}
	if l.Launch, err = s.check(o); err != nil {
		return nil, err
	}
	if l.store, err = s.openStore(ctx); err != nil {
		return nil, err
	}
	if err := l.Locate(ctx, l.store); err != nil {
		return nil, err
	}
	if l.Overruled && o.issue == "" { // An edit of the ticket does reach the run.
		screen.Note("run " + string(l.Created.ID) + " exists, and keeps its own goal, base and attachments: choose another --id for a new one")
	}
	return l, nil
}

// checkAgents says how agents are confined and who pays for each agent, and offers to install its adapter.
func (l *attendance) checkAgents(ctx context.Context) error {
	confinement, err := l.Engine.Confinement()
	if missing, ok := errors.AsType[*pinned.Missing](err); ok {
		if err = l.offer(ctx, missing, "Symphony confines agents and gates with", err); err == nil {
			confinement, err = l.Engine.Confinement()
		}
	}
	if err != nil {
		return err
	}
	l.screen.Field("sandbox", confinement)
	l.Engine.Agents.OnReady = func(name, about string) { l.screen.Field("agent", name+": "+about) }
	return l.CheckAgents(ctx, func(missing *pinned.Missing) error {
		return l.offer(ctx, missing, "Symphony drives that agent through", missing)
	})
}

// offer installs a package if a person at a terminal agrees, and otherwise returns declined.
func (a *invocation) offer(ctx context.Context, missing *pinned.Missing, why string, declined error) error {
	if !a.agree(fmt.Sprintf("%s the npm package %s@%s. Install it?", why, missing.Name, missing.Version)) {
		return declined
	}
	return missing.Install(ctx, a.environ, a.err)
}
