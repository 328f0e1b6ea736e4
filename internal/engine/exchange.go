package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/store/database"
	"github.com/symphony/symphony/internal/workspace"
)

// Exchange carries commits between machines, through a git remote. A commit is
// published before the log names it, so whoever reads of one can fetch it. Its
// ref is named after it, and so is never fought over.
//
// A nil Exchange, for a store that is not shared, does nothing.
type Exchange struct {
	Repo   *git.Repo
	Remote *git.Remote
}

// errExchange is a remote's failure, which says nothing about the log.
type errExchange struct{ error }

func commitRef(id run.ID, c change.Commit) string { return RefsOf(id) + "commits/" + string(c) }

// lookUp sorts out which commits are missing here, and which are here and not known to be published.
func (x *Exchange) lookUp(ctx context.Context, id run.ID, commits []change.Commit) (missing []change.Commit, unpublished map[string]change.Commit, err error) {
	if len(commits) == 0 {
		return nil, nil, nil
	}
	var names []string
	for _, c := range commits {
		names = append(names, string(c), commitRef(id, c))
	}
	has, err := x.Repo.HasCommits(ctx, names)
	unpublished = map[string]change.Commit{}
	for _, c := range commits {
		if !has[string(c)] {
			missing = append(missing, c)
		} else if !has[commitRef(id, c)] {
			unpublished[commitRef(id, c)] = c
		}
	}
	return missing, unpublished, err
}

// hitch outlasts a race with another machine, and a short break in the network.
const hitch = 30 * time.Second

// publish pushes those of the commits that came from here, and with them the refs of an
// attempt. An attempt's work has no other copy, so it is worth a longer wait.
func (x *Exchange) publish(ctx context.Context, log *store.Log, commits []change.Commit, attempt map[string]change.Commit) error {
	if x == nil {
		return nil
	}
	_, refs, err := x.lookUp(ctx, log.ID, commits)
	if err != nil || len(refs) == 0 {
		return err
	}
	var origin git.UserCommits
	if err := log.View(ctx, func(s *run.State) { origin = OriginOf(s) }); err != nil {
		return err
	}
	patience := hitch
	if len(attempt) > 0 {
		patience = database.Patience
	}
	maps.Copy(refs, attempt)
	return x.persist(ctx, patience, "push to", func() error { return x.Remote.PushRefs(ctx, refs, origin) })
}

// publishAttempt pushes an attempt's work, which is saved at ref. Of what is kept beside
// that ref, it leaves out all that may hold secrets.
func (j *job) publishAttempt(ctx context.Context, ref string, ended run.AttemptEnded) error {
	if j.Exchange == nil {
		return nil
	}
	refs, err := j.Repo.Refs(ctx, ref)
	if err != nil {
		return err
	}
	if stranded := workspace.SubmodulesRef(ref); refs[stranded] != "" {
		if clean, err := j.mayLeave(ctx, stranded, refs[stranded]); err != nil {
			return err
		} else if !clean {
			delete(refs, stranded)
		}
	}
	maps.DeleteFunc(refs, func(name string, _ change.Commit) bool {
		shared := func(l change.Leftover) bool { return l.Ref == name && l.Commit != "" }
		return name != ref && name != workspace.SubmodulesRef(ref) && !slices.ContainsFunc(ended.Work.SideWork, shared)
	})
	return j.Exchange.publish(ctx, j.log.Log, run.Commits(ended), refs)
}

// fetching has a lock for each run, since two fetches would fight over its refs.
var fetching sync.Map

// Need fetches a run's commits, unless these are here already.
func (x *Exchange) Need(ctx context.Context, id run.ID, commits ...change.Commit) error {
	if x == nil {
		return nil
	}
	commits = slices.DeleteFunc(slices.Clone(commits), func(c change.Commit) bool { return c == "" })
	lock, _ := fetching.LoadOrStore(id, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	for fetched := false; ; fetched = true {
		missing, _, err := x.lookUp(ctx, id, commits)
		if err != nil || len(missing) == 0 {
			return err
		}
		if fetched {
			return errExchange{fmt.Errorf("the remote %s lacks the commit %s of run %s: all machines must reach one repository by the name in `workers.remote`",
				x.Remote.Name, missing[0].Short(), id)}
		}
		if err := x.persist(ctx, hitch, "fetch from", func() error { return x.Remote.FetchRefs(ctx, RefsOf(id)) }); err != nil {
			return err
		}
	}
}

func (x *Exchange) persist(ctx context.Context, patience time.Duration, step string, do func() error) error {
	began := time.Now()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 8*time.Second) {
		err := do()
		if err == nil {
			return nil
		}
		if _, leaks := errors.AsType[errLeak](err); leaks || time.Since(began) > patience || ctx.Err() != nil {
			return errExchange{fmt.Errorf("%s the remote %s: %w", step, x.Remote.Name, err)}
		}
		time.Sleep(pause)
	}
}

// introduce publishes a run's head, whatever this machine remembers, and without
// patience: that shows a person at once if the remote cannot be used.
func (x *Exchange) introduce(ctx context.Context, id run.ID, base, head change.Commit) error {
	if x == nil {
		return nil
	}
	if err := x.Need(ctx, id, head); err != nil {
		return err
	}
	return x.explain(x.Remote.PushRefs(ctx, map[string]change.Commit{commitRef(id, head): head}, git.UserCommits{Base: base}))
}

// Try shows that the remote would take a push, and changes nothing.
func (x *Exchange) Try(ctx context.Context) error { return x.explain(x.Remote.TryPush(ctx)) }

// Ready is Try for a worker, before it pays for work that it could not hand in.
func (x *Exchange) Ready(ctx context.Context) error {
	if x == nil {
		return nil
	}
	return x.persist(ctx, hitch, "push to", func() error { return x.Remote.TryPush(ctx) })
}

func (x *Exchange) explain(err error) error {
	if _, leaks := errors.AsType[errLeak](err); err != nil && !leaks {
		return fmt.Errorf("share commits through the remote %s: %w\nLet this machine push to it, or name another under `workers.remote`", x.Remote.Name, err)
	}
	return err
}
