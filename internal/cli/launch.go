package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/tui"
)

// launch is a run whose input has been checked, ready to be opened.
type launch struct {
	*app
	options runOptions
	screen  *tui.Screen
	engine  *engine.Engine
	store   *store.Store
	log     *store.Log
	created run.Created
	opened  run.Opened
	notices []string
}

// prepareLaunch refuses bad input before anything is started or recorded.
func (a *app) prepareLaunch(ctx context.Context, o runOptions, screen *tui.Screen) (*launch, error) {
	if o.goal == "" && o.planFile == "" && o.id == "" {
		return nil, errors.New(`there is nothing to do: give a "GOAL", a --plan FILE, or the --id of a run to resume`)
	}
	if err := plan.ID(o.id).Check(); o.id != "" && err != nil {
		return nil, fmt.Errorf("--id %q: an id %w", o.id, err)
	}
	l := &launch{app: a, options: o, screen: screen, opened: run.Opened{AllowRed: o.allowRed, PlanOnly: o.planOnly}}
	var err error
	if l.engine, err = a.engine(ctx, o.settingsFile); err != nil {
		return nil, err
	}
	l.engine.Settings.Parallel = cmp.Or(o.parallel, l.engine.Settings.Parallel)
	l.created = run.Created{ID: run.ID(o.id), Goal: o.goal, Confirm: o.confirm}
	if l.opened.Plan, err = writtenPlan(o, l.engine); err != nil {
		return nil, err
	} else if written := l.opened.Plan; written != nil {
		l.created.Goal = cmp.Or(o.goal, written.Goal, written.Tasks[0].Goal)
	}
	if l.created.ID == "" {
		l.created.ID = newID(l.created.Goal)
	}
	if l.store, err = store.Open(ctx, storeDir(l.engine.Repo)); err != nil {
		return nil, err
	}
	l.log = l.store.Log(l.created.ID)
	if err := l.locate(ctx); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

// writtenPlan returns the plan of a file or a workflow, or nil if it is the planner's to make.
func writtenPlan(o runOptions, e *engine.Engine) (*plan.Plan, error) {
	vocabulary := run.Rules{Roles: e.Roles.Rules(), Workflows: e.Workflows}.Vocabulary()
	switch {
	case o.workflow != "" && (o.planFile != "" || o.goal == ""):
		return nil, errors.New(`--workflow needs a "GOAL", and no --plan: a plan names its workflow itself`)
	case o.workflow != "":
		p, err := plan.FromWorkflow(o.workflow, o.goal, vocabulary)
		return &p, err
	case o.planFile == "":
		return nil, nil
	}
	data, err := readLimited(o.planFile, document.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	p, err := plan.Parse(o.planFile, data, vocabulary)
	return &p, err
}

func (l *launch) close() error { return errors.Join(l.engine.Memory.Close(), l.store.Close()) }

// usualDurations tells how long each role's attempts took in the last few runs.
func (l *launch) usualDurations(ctx context.Context) (map[string]document.Duration, error) {
	ids, err := l.store.Runs(ctx)
	var recent []run.Status
	for _, id := range ids[max(len(ids)-3, 0):] {
		if status, err := statusOf(ctx, l.store.Log(id)); err == nil { // One that cannot be read teaches nothing.
			recent = append(recent, status)
		}
	}
	return report.Usual(recent...), err
}

// locate finds where the run starts from. A run's base is resolved only once.
func (l *launch) locate(ctx context.Context) error {
	var stored run.Created
	err := l.log.View(ctx, func(s *run.State) { stored = s.Created })
	switch {
	case err != nil:
		return err
	case stored.ID != "":
		o := l.options
		if o.goal != "" && o.goal != stored.Goal || o.base != "HEAD" && o.base != stored.BaseName || len(o.attachments) > len(stored.Attachments) {
			l.screen.Note("run " + string(stored.ID) + " exists, and keeps its own goal, base and attachments: choose another --id for a new one")
		}
		l.created = stored
	case l.created.Goal == "":
		return l.withRun(ctx, l.options.id, func(*store.Log) error { return nil }) // for its error
	default:
		if err := l.describeNewRun(ctx); err != nil {
			return err
		}
	}
	if l.engine.Settings.Sandbox {
		l.notices = append(l.notices, "sandbox is set, but this version confines nothing: agents and gates run with your rights")
	}
	if l.opened.Rules, err = l.engine.Rules(ctx, l.created.Base); err == nil {
		l.opened.Rules.Usual, err = l.usualDurations(ctx)
	}
	return err
}

func (l *launch) describeNewRun(ctx context.Context) (err error) {
	repo := l.engine.Repo
	if l.created.Base, err = repo.Resolve(ctx, l.options.base); err != nil {
		return err
	}
	if err := l.engine.CheckNew(ctx, l.created.ID); err != nil {
		return err
	}
	l.created.BaseName = repo.Describe(ctx, l.options.base)
	dirty, err := repo.Dirty(ctx)
	if err != nil {
		return err
	}
	if dirty {
		l.notices = append(l.notices, "your uncommitted edits are not part of the run's base, and stay as they are")
	}
	if who, fallback := repo.Author(); fallback {
		l.notices = append(l.notices, "git has no user.name or user.email here, so commits are by "+who)
	}
	if hooks := repo.CommitHooks(); len(hooks) > 0 {
		l.notices = append(l.notices, "your hooks ("+run.List(hooks)+") do not run on a run's commits: put their checks under `gates`")
	}
	for i, file := range l.options.attachments {
		name, err := attach(l.log.Files(), i+1, file)
		if err != nil {
			return errors.Join(err, os.RemoveAll(string(l.log.Files())))
		}
		l.created.Attachments = append(l.created.Attachments, name)
	}
	return nil
}
