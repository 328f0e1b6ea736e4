package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// A launch is a request on its way to becoming a live run. Its steps, in order,
// are newLaunch, locate, verifyAgents, open and drive.
type launch struct {
	*App
	request Request
	// identity is that of the request before its secrets were masked. It is set if the request has a key.
	identity store.Request
	// created and opened are the inputs that open posts. created is posted only for a new run.
	created run.Created
	opened  run.Opened
	// pushed is the commit that [Host.Adopt] was given, or empty.
	pushed change.Commit
	// roles are needed for a request that is not in the run's log yet.
	roles []string
	// notices say how the run is set up. They replace those of the run's last launch.
	notices []string
	// keepsParallel is set if the run is to keep a value of parallel that an earlier request has asked for.
	keepsParallel bool
	// dayIsSpent is set, if the request must go on, when the daily budget lets no agent start.
	dayIsSpent bool
	// accepted is set once the run has been given the request. A launch that is used again only resumes the run.
	accepted bool
	// log is set by locate.
	log *store.Log
	// seqAtOpen is the length of the log just before open added to it.
	seqAtOpen int64
}

// newLaunch validates a request, and reads its written plan. It needs no store.
func (a *App) newLaunch(r Request) (l *launch, err error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	l = &launch{
		App: a, request: r,
		created: run.Created{ID: r.ID, Goal: r.Goal, Confirm: r.Confirm},
		opened:  run.Opened{AllowRed: r.AllowRed, PlanOnly: r.PlanOnly},
	}
	if r.Key != "" {
		l.identity = r.identity()
	}
	l.setParallel(r.Parallel)
	if l.opened.Plan, err = r.writtenPlan(a.engine); err != nil {
		return nil, err
	} else if written := l.opened.Plan; written != nil {
		l.created.Goal = cmp.Or(r.Goal, written.Goal, written.Tasks[0].Goal)
	}
	l.maskSecrets()
	if p := l.opened.Plan; p != nil && p.Goal != "" && p.Goal != l.created.Goal {
		l.notices = append(l.notices, "the plan has a `goal` of its own, which is not used: the goal that was given beside it counts")
	}
	if l.created.ID == "" {
		l.created.ID = newID(l.created.Goal, r.Key)
	}
	return l, nil
}

// setParallel overrides the setting, unless asked is zero.
func (l *launch) setParallel(asked int) {
	l.engine.Settings.Parallel, l.opened.Rules.ParallelAsked = cmp.Or(asked, l.Settings.Parallel), asked > 0
}

// WrittenPlan validates a request, and returns the plan of its file or workflow
// with secrets masked. It returns nil if the request leaves the plan to the planner.
func (a *App) WrittenPlan(r Request) (*plan.Plan, error) {
	l, err := a.newLaunch(r)
	if err != nil {
		return nil, err
	}
	return l.opened.Plan, nil
}

// maskSecrets keeps the secrets in a goal or a plan out of the log and the branch's name.
// Nothing is lost, since no agent would be shown them. A plan's commands have to
// run, so they stay as they are.
func (l *launch) maskSecrets() {
	l.request.Goal, l.created.Goal = l.Masker.Mask(l.request.Goal), l.Masker.Mask(l.created.Goal)
	if p := l.opened.Plan; p != nil {
		*p = p.MapText(l.Masker.Mask)
	}
}

// locate finds the run in the store, or resolves the base of a new run. Then it
// derives the run's rules from the settings. An existing run keeps its base.
func (l *launch) locate(ctx context.Context) error {
	switch exists, err := l.findExisting(ctx); {
	case err != nil:
		return err
	case exists:
	case l.created.Goal == "" && l.request.Key != "":
		return errNothingToDo
	case l.created.Goal == "":
		ids, err := l.Store.Runs(ctx)
		return cmp.Or(err, NoSuchRun(l.request.ID, ids))
	default:
		if err := l.describeNewRun(ctx); err != nil {
			return err
		}
	}
	if x := l.engine.Exchange; x != nil {
		l.notices = append(l.notices, fmt.Sprintf("agents' work goes to the remote %s before it is reviewed, under %s", x.Remote.Name, runref.Prefix(l.created.ID)))
	} else if l.Store.Shared() {
		l.notices = append(l.notices, "this repository has no remote, so no other machine can work on the run")
	}
	if err := l.FetchCommits(ctx, l.created.ID, l.created.Base); err != nil {
		return err
	}
	return l.deriveRules(ctx)
}

// describeNewRun fills in the base and the attachments of a run that does not exist yet.
func (l *launch) describeNewRun(ctx context.Context) (err error) {
	base := cmp.Or(l.request.Base, "HEAD")
	if l.created.Base, err = l.Repo.Resolve(ctx, base); err != nil {
		return err
	}
	if err := l.ValidateBranchName(ctx, l.created.ID); err != nil {
		return err
	}
	l.created.BaseName = l.Repo.Describe(ctx, base)
	for i, file := range l.request.images() {
		name, err := file.attach(l.log.Files(), i+1)
		if err != nil {
			return errors.Join(err, os.RemoveAll(string(l.log.Files())))
		}
		l.created.Attachments = append(l.created.Attachments, name)
	}
	return nil
}

// deriveRules sets the rules that the run is opened with. It adds a notice for each detected
// gate that was adapted or left out, and refuses the run if that leaves its commits untested.
func (l *launch) deriveRules(ctx context.Context) error {
	rules, err := l.engine.Rules(ctx, l.created.Base)
	if err != nil {
		return err
	}
	if rules.TypicalDuration, err = typicalDurations(ctx, l.Store); err != nil {
		return err
	}
	if rules.BaseFirst, err = l.engine.NeedsBaselineFirst(ctx, l.log, rules.Toolchain); err != nil {
		return err
	}
	rules.PersonAtHand = l.request.PersonAtHand || l.created.Confirm
	if rules.BaseRef, err = l.baseRef(ctx); err != nil {
		return err
	}
	rules.ParallelAsked = l.opened.Rules.ParallelAsked
	l.opened.Rules = rules
	var refusals []error
	for _, problem := range rules.Toolchain.Problems {
		if problem.OnlyTests && !l.opened.PlanOnly {
			refusals = append(refusals, errors.New(problem.String()))
		}
		if !slices.Contains(l.notices, problem.String()) { // The rules are derived again if the base is replaced.
			l.notices = append(l.notices, problem.String())
		}
	}
	return errors.Join(refusals...)
}

// typicalDurations returns how long each role's attempts took in the last three runs.
func typicalDurations(ctx context.Context, s *store.Store) (map[string]document.Duration, error) {
	recent, err := s.Statuses(ctx, store.Page{Limit: 3})
	return report.TypicalDurations(recent...), err
}

// NoSuchRun returns the error for an id that is not among the known ids.
func NoSuchRun(id run.ID, known []run.ID) error {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return withHint(fmt.Errorf("there is no run %q in this repository%s", id, document.Suggest(string(id), names)), ": `symphony status` lists them")
}

// CheckoutWarnings returns what may surprise a person about a run that starts from this checkout.
func CheckoutWarnings(ctx context.Context, repo *git.Repo) (warnings []string, err error) {
	defer slow.Step(ctx, "looking for uncommitted edits")()
	dirty, err := repo.Dirty(ctx, config.FileName) // The settings are read as they are, committed or not.
	if dirty {
		warnings = append(warnings, "your uncommitted edits are not part of the run's base, and stay as they are")
	}
	if who, fallback := repo.Author(); fallback {
		warnings = append(warnings, "git has no user.name or user.email here, so commits are by "+who+": set them with `git config`")
	}
	if hooks := repo.CommitHooks(); len(hooks) > 0 {
		warnings = append(warnings, "your hooks ("+english.List(hooks)+") do not run on a run's commits: put their checks under `gates`")
	}
	return warnings, err
}
