// Package remote lets several machines work on one run. The run's owner hands jobs to workers
// through the shared store ([Dispatcher]), and commits travel through a git remote ([Exchange]).
// Every push is scanned for secrets first ([Scanner]).
package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/runref"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/store/database"
	"github.com/symphony/symphony/internal/workspace"
)

// Exchange carries commits between machines, through a git remote. A commit is published before
// the log names it, so any machine that reads the log can fetch the commit.
//
// A nil Exchange stands for a run on one machine. Its methods do nothing, except for TryPush.
type Exchange struct {
	Remote  *git.Remote
	repo    *git.Repo
	scanner Scanner
}

// NewExchange returns an exchange through the named remote of the scanner's repository.
func NewExchange(ctx context.Context, scanner Scanner, remoteName string) (*Exchange, error) {
	remote, err := scanner.Remote(ctx, remoteName)
	if err != nil {
		return nil, err
	}
	return &Exchange{Remote: remote, repo: scanner.Repo, scanner: scanner}, nil
}

// transferError is a push or a fetch that failed.
type transferError struct{ error }

func (e transferError) Unwrap() error { return e.error }

// IsTransferError reports whether err is a failed push or fetch. The run's log can still be
// written after such an error.
func IsTransferError(err error) bool {
	_, ok := errors.AsType[transferError](err)
	return ok
}

// retryFor is long enough for a race with another machine, or a short network outage, to pass.
const retryFor = 30 * time.Second

// Publish pushes the commits that this machine has and has not yet published.
func (x *Exchange) Publish(ctx context.Context, log *store.Log, commits ...change.Commit) error {
	if x == nil {
		return nil
	}
	return x.push(ctx, log, commits, nil, retryFor)
}

// PublishUsers pushes commits of the user's that the run is about to merge. Like the base, they are not scanned.
func (x *Exchange) PublishUsers(ctx context.Context, log *store.Log, theirs change.Change) error {
	if x == nil {
		return nil
	}
	return x.push(ctx, log, run.Commits(theirs), nil, retryFor, theirs.After)
}

// PublishAttempt pushes an attempt's work, which is saved at workRef. It also pushes the attempt's
// submodule changes and side work, unless they may hold secrets.
func (x *Exchange) PublishAttempt(ctx context.Context, log *store.Log, workRef string, ended run.AttemptEnded) error {
	if x == nil {
		return nil
	}
	saved, err := x.repo.Refs(ctx, workRef)
	if err != nil {
		return err
	}
	submodules := workspace.SubmodulesRef(workRef)
	refs := map[string]change.Commit{}
	for name, commit := range saved {
		// KeepSecretsLocal has cleared the commit of side work that holds a secret.
		isCleanSideWork := func(l change.Leftover) bool { return l.Ref == name && l.Commit != "" }
		include := name == workRef || slices.ContainsFunc(ended.Work.SideWork, isCleanSideWork)
		if name == submodules {
			if include, err = x.mayPush(ctx, log, name, commit); err != nil {
				return err
			}
		}
		if include {
			refs[name] = commit
		}
	}
	// An attempt's work has no other copy, so it is worth a longer wait.
	return x.push(ctx, log, run.Commits(ended), refs, database.RetryFor)
}

// push sends the unpublished commits along with extra refs. If all the commits are published, it sends nothing.
// merged are commits of the user's that the log does not name yet.
func (x *Exchange) push(ctx context.Context, log *store.Log, commits []change.Commit, extra map[string]change.Commit, timeout time.Duration, merged ...change.Commit) error {
	_, refs, err := x.classify(ctx, log.ID, commits)
	if err != nil || len(refs) == 0 {
		return err
	}
	users, err := readUserCommits(ctx, log)
	if err != nil {
		return err
	}
	users.Merged = append(users.Merged, merged...)
	maps.Copy(refs, extra)
	defer x.pushing(ctx)()
	return x.retry(ctx, timeout, "push to", func() error { return x.Remote.PushRefs(ctx, refs, users) })
}

func (x *Exchange) pushing(ctx context.Context) (end func()) {
	return slow.Step(ctx, "pushing to the remote "+x.Remote.Name)
}

// PublishHead pushes a run's head, even if this machine has published it before. It does not
// retry, so that a person learns at once if the remote cannot be used.
func (x *Exchange) PublishHead(ctx context.Context, id run.ID, base, head change.Commit) error {
	if x == nil {
		return nil
	}
	if err := x.Fetch(ctx, id, head); err != nil {
		return err
	}
	defer x.pushing(ctx)()
	refs := map[string]change.Commit{runref.Published(id, head): head}
	return x.withAdvice(x.Remote.PushRefs(ctx, refs, git.UserCommits{Base: base}))
}

// fetchLocks keeps two fetches for one run from competing for its refs. Runs share
// a fixed number of locks, so that a server's memory does not grow with its history.
var fetchLocks [256]sync.Mutex

// ErrNoCommit matches the error of a fetch that has reached the remote, and has not found a commit there.
var ErrNoCommit = errors.New("lacks the commit")

// Fetch makes sure that this machine has some commits of a run. It ignores empty commits.
func (x *Exchange) Fetch(ctx context.Context, id run.ID, commits ...change.Commit) error {
	if x == nil {
		return nil
	}
	commits = slices.DeleteFunc(slices.Clone(commits), func(c change.Commit) bool { return c == "" })
	defer slow.Step(ctx, "fetching from the remote "+x.Remote.Name)()
	lock := &fetchLocks[sha256.Sum256([]byte(id))[0]]
	lock.Lock()
	defer lock.Unlock()

	missing, _, err := x.classify(ctx, id, commits)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := x.retry(ctx, retryFor, "fetch from", func() error { return x.Remote.FetchRefs(ctx, runref.Prefix(id)) }); err != nil {
		return err
	}
	if missing, _, err = x.classify(ctx, id, commits); err != nil || len(missing) == 0 {
		return err
	}
	return transferError{fmt.Errorf("the remote %s %w %s of run %s: all machines must reach one repository by the name in `workers.remote`",
		x.Remote.Name, ErrNoCommit, missing[0].Short(), id)}
}

// TryPush returns an error if the remote would refuse a push. It changes nothing.
func (x *Exchange) TryPush(ctx context.Context) error { return x.withAdvice(x.Remote.TryPush(ctx)) }

// AwaitPushAccess is like TryPush, but it retries for a while. A worker calls it first, so that it
// does not pay for work that it cannot publish.
func (x *Exchange) AwaitPushAccess(ctx context.Context) error {
	if x == nil {
		return nil
	}
	defer x.pushing(ctx)()
	return x.retry(ctx, retryFor, "push to", func() error { return x.Remote.TryPush(ctx) })
}

// classify returns the commits that this machine lacks, and the refs to push for the commits that
// it has and does not know to be published.
func (x *Exchange) classify(ctx context.Context, id run.ID, commits []change.Commit) (missing []change.Commit, unpublished map[string]change.Commit, err error) {
	if len(commits) == 0 {
		return nil, nil, nil
	}
	var names []string
	for _, c := range commits {
		names = append(names, string(c), runref.Published(id, c))
	}
	has, err := x.repo.HasCommits(ctx, names)
	unpublished = map[string]change.Commit{}
	for _, c := range commits {
		if ref := runref.Published(id, c); !has[string(c)] {
			missing = append(missing, c)
		} else if !has[ref] {
			unpublished[ref] = c
		}
	}
	return missing, unpublished, err
}

// retry calls transfer until it succeeds, the timeout passes or the work is being stopped. A push that was
// refused because of a secret is not retried.
func (x *Exchange) retry(ctx context.Context, timeout time.Duration, verb string, transfer func() error) error {
	deadline, cancel := awake.WithTimeout(ctx, timeout)
	defer cancel()
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 8*time.Second) {
		err := transfer()
		if err == nil {
			return nil
		}
		if isLeak(err) || git.Stopping(ctx) || deadline.Err() != nil {
			return transferError{fmt.Errorf("%s the remote %s: %w", verb, x.Remote.Name, err)}
		}
		time.Sleep(pause)
	}
}

// withAdvice adds to the error of a push what a person can do about it.
func (x *Exchange) withAdvice(err error) error {
	if err == nil || isLeak(err) {
		return err
	}
	return fmt.Errorf("share commits through the remote %s: %w\nLet this machine push to it, or name another under `workers.remote`", x.Remote.Name, err)
}
