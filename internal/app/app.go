// Package app turns a request into a run at work. Bad input is refused
// before anything is started or recorded. The command line takes the steps
// itself, for one run; a [Host] takes them for many.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/symphony/symphony/internal/app/notify"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Launch is a request on its way to becoming a run: [Project.Check] makes it,
// then come Locate, CheckAgents, Open and Drive.
type Launch struct {
	Engine  *engine.Engine
	Log     *store.Log
	Created run.Created
	Opened  run.Opened
	// Overruled says that the run exists, with another goal, base or attachments.
	Overruled bool

	request Request
	project Project
	store   *store.Store
	notices []string
	// before is how long the log was when this launch opened the run.
	before int64
}

// Check reads the request's plan, for an engine of the project's. It needs no store.
func (p Project) Check(e *engine.Engine, r Request) (l *Launch, err error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	l = &Launch{
		Created: run.Created{ID: r.ID, Goal: r.Goal, Confirm: r.Confirm},
		Opened:  run.Opened{AllowRed: r.AllowRed, PlanOnly: r.PlanOnly},
		Engine:  e, request: r, project: p,
	}
	l.Engine.Settings.Parallel = cmp.Or(r.Parallel, l.Engine.Settings.Parallel)
	if l.Opened.Plan, err = r.writtenPlan(l.Engine); err != nil {
		return nil, err
	} else if written := l.Opened.Plan; written != nil {
		l.Created.Goal = cmp.Or(r.Goal, written.Goal, written.Tasks[0].Goal)
	}
	l.maskSecrets()
	if l.Created.ID == "" {
		l.Created.ID = newID(l.Created.Goal)
	}
	return l, nil
}

// maskSecrets keeps those of a goal or plan out of the log and the branch's name.
// No agent would be shown them. A plan's commands have to run, and stay as they are.
func (l *Launch) maskSecrets() {
	texts := []*string{&l.request.Goal, &l.Created.Goal}
	if p := l.Opened.Plan; p != nil {
		texts = append(texts, &p.Goal)
		for i := range p.Tasks {
			t := &p.Tasks[i]
			texts = append(texts, &t.Goal, &t.Background)
			for j := range t.Constraints {
				texts = append(texts, &t.Constraints[j])
			}
		}
	}
	for _, text := range texts {
		*text = l.Engine.Checker.Mask(*text)
	}
}

// Locate finds the run in the store, or else where it is to start from. A run's
// base is resolved only once.
func (l *Launch) Locate(ctx context.Context, s *store.Store) error {
	l.store, l.Log = s, s.Log(l.Created.ID)
	var stored run.Created
	err := l.Log.View(ctx, func(s *run.State) { stored = s.Created })
	switch r := l.request; {
	case err != nil:
		return err
	case stored.ID != "":
		l.Created = stored
		l.Overruled = r.Goal != "" && r.Goal != stored.Goal || len(r.Attachments) > len(stored.Attachments) ||
			r.Base != "" && r.Base != "HEAD" && r.Base != stored.BaseName
	case l.Created.Goal == "":
		ids, err := s.Runs(ctx)
		return cmp.Or(err, NoSuchRun(r.ID, ids))
	default:
		if err := l.describeNewRun(ctx); err != nil {
			return err
		}
	}
	l.noteSurroundings()
	if err := l.Engine.Exchange.Fetch(ctx, l.Created.ID, l.Created.Base); err != nil {
		return err
	}
	if l.Opened.Rules, err = l.Engine.Rules(ctx, l.Created.Base); err == nil {
		l.Opened.Rules.TypicalDuration, err = usualDurations(ctx, s)
	}
	if err == nil {
		l.Opened.Rules.BaseFirst, err = l.Engine.NeedsBaselineFirst(ctx, l.Log, l.Opened.Rules.Toolchain)
	}
	return cmp.Or(err, l.noteFlaws())
}

func (l *Launch) noteSurroundings() {
	if x := l.Engine.Exchange; x != nil {
		l.notices = append(l.notices, fmt.Sprintf("agents' work goes to the remote %s before it is reviewed, under %s", x.Remote.Name, runref.Prefix(l.Created.ID)))
	} else if l.Log.Shared() {
		l.notices = append(l.notices, "this repository has no remote, so no other machine can work on the run")
	}
}

// NoSuchRun is the error for an id that is not among the known ones.
func NoSuchRun(id run.ID, known []run.ID) error {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return fmt.Errorf("there is no run %q in this repository%s: `symphony status` lists them", id, document.Suggest(string(id), names))
}

// Open takes the run on. It returns [store.ErrOwned] if the run is live
// elsewhere. Pass the owner to [Launch.Drive].
func (l *Launch) Open(ctx context.Context) (*store.Owner, error) {
	if err := l.Log.View(ctx, func(s *run.State) { l.before = s.Seq }); err != nil {
		return nil, err
	}
	return l.Engine.Open(ctx, l.Log, l.Created, l.Opened, l.notices)
}

// Drive is [engine.Engine.Drive], with the notifications that the settings ask for.
func (l *Launch) Drive(ctx context.Context, owner *store.Owner) error {
	e := l.Engine
	notifier := notify.Notifier{Notify: e.Settings.Notify, Dir: e.Repo.Root, Environ: e.Environ}
	if l.project.Pages != "" {
		notifier.Link = l.project.Pages + url.PathEscape(string(l.Log.ID))
	}
	defer notifier.Follow(ctx, l.Log, l.before)()
	return e.Drive(ctx, owner)
}

// usualDurations tells how long each role's attempts took in the last few runs.
func usualDurations(ctx context.Context, s *store.Store) (map[string]document.Duration, error) {
	ids, err := s.Runs(ctx)
	var recent []report.Status
	for _, id := range ids[max(len(ids)-3, 0):] {
		if status, err := s.Log(id).Status(ctx); err == nil { // One that cannot be read teaches nothing.
			recent = append(recent, status)
		}
	}
	return report.TypicalDurations(recent...), err
}

func (l *Launch) describeNewRun(ctx context.Context) (err error) {
	repo, base := l.Engine.Repo, cmp.Or(l.request.Base, "HEAD")
	if l.Created.Base, err = repo.Resolve(ctx, base); err != nil {
		return err
	}
	if err := l.Engine.CheckNew(ctx, l.Created.ID); err != nil {
		return err
	}
	l.Created.BaseName = repo.Describe(ctx, base)
	cautions, err := Cautions(ctx, repo)
	if err != nil {
		return err
	}
	l.notices = append(l.notices, cautions...)
	for i, file := range l.request.Attachments {
		name, err := file.attach(l.Log.Files(), i+1)
		if err != nil {
			return errors.Join(err, os.RemoveAll(string(l.Log.Files())))
		}
		l.Created.Attachments = append(l.Created.Attachments, name)
	}
	return nil
}

// Cautions are what may surprise a person about a run from this checkout.
func Cautions(ctx context.Context, repo *git.Repo) (cautions []string, err error) {
	dirty, err := repo.Dirty(ctx, config.FileName) // The settings are read as they are, committed or not.
	if dirty {
		cautions = append(cautions, "your uncommitted edits are not part of the run's base, and stay as they are")
	}
	if who, fallback := repo.Author(); fallback {
		cautions = append(cautions, "git has no user.name or user.email here, so commits are by "+who+": set them with `git config`")
	}
	if hooks := repo.CommitHooks(); len(hooks) > 0 {
		cautions = append(cautions, "your hooks ("+english.List(hooks)+") do not run on a run's commits: put their checks under `gates`")
	}
	return cautions, err
}
