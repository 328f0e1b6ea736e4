package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
)

const branches = "refs/heads/"

// staleLockAge is the age at which a ref's lock is assumed to be left by a killed git. A running git holds
// the lock for milliseconds.
const staleLockAge = 5 * time.Second

// ErrMoved means that a ref was not at the commit that the caller expected.
var ErrMoved = errors.New("it has been moved")

// Ref returns the commit at a full name, such as refs/heads/main, or "" if
// there is no such ref.
func (r *Repo) Ref(ctx context.Context, name string) (change.Commit, error) {
	refs, err := r.listRefs(ctx, name)
	return refs[name], err
}

// Refs returns, by full name, the refs whose names begin with prefix.
func (r *Repo) Refs(ctx context.Context, prefix string) (map[string]change.Commit, error) {
	folder, _ := path.Split(prefix)
	refs, err := r.listRefs(ctx, folder)
	for name := range refs {
		if !strings.HasPrefix(name, prefix) {
			delete(refs, name)
		}
	}
	return refs, err
}

func (r *Repo) listRefs(ctx context.Context, name string) (map[string]change.Commit, error) {
	if !strings.HasPrefix(name, "refs/") {
		return nil, fmt.Errorf("read %q: a ref's full name begins with refs/", name)
	}
	out, err := r.git.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", name)
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", name, err)
	}
	refs := map[string]change.Commit{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = change.Commit(id)
	}
	return refs, nil
}

// SetRef points a ref at a commit, wherever it was.
func (r *Repo) SetRef(ctx context.Context, name string, to change.Commit) error {
	return r.SetRefs(ctx, map[string]change.Commit{name: to})
}

// SetRefs sets all of the refs, or none.
func (r *Repo) SetRefs(ctx context.Context, refs map[string]change.Commit) error {
	var updates []update
	for name, to := range refs {
		updates = append(updates, update{"update", name, []string{string(to), ""}})
	}
	return r.transact(ctx, updates...)
}

// DeleteRefs deletes those of the refs that exist.
func (r *Repo) DeleteRefs(ctx context.Context, names ...string) error {
	var updates []update
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		updates = append(updates, update{"delete", name, []string{""}})
	}
	return r.transact(ctx, updates...)
}

// MoveRef points a ref at to if it is still at from, and otherwise returns
// [ErrMoved]. With an empty from, the ref must not exist.
func (r *Repo) MoveRef(ctx context.Context, name string, from, to change.Commit) error {
	move := update{"update", name, []string{string(to), string(from)}}
	if from == "" {
		move = update{"create", name, []string{string(to)}}
	}
	err := r.transact(ctx, move)
	if err != nil {
		if now, readErr := r.Ref(ctx, name); readErr == nil && now != from {
			return fmt.Errorf("move %q: %w", name, ErrMoved)
		}
	}
	return err
}

// update is one instruction to `git update-ref --stdin`.
type update struct {
	verb, name string
	values     []string
}

var nameClash = regexp.MustCompile(`'(\S+)' exists; cannot create '(\S+)'`)

func (r *Repo) transact(ctx context.Context, updates ...update) error {
	if len(updates) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	// Git applies nothing until it reads the final "commit", so a kill cannot apply half of the updates.
	script, targets := []string{"start"}, map[string]change.Commit{}
	for _, u := range updates {
		if !strings.HasPrefix(u.name, "refs/") || strings.ContainsRune(u.name, 0) {
			return fmt.Errorf("%s %q: a ref's full name begins with refs/", u.verb, u.name)
		}
		if u.verb != "delete" && u.values[0] == "" {
			return fmt.Errorf("%s %q: no commit was given", u.verb, u.name)
		}
		script = append(append(script, u.verb+" "+u.name), u.values...)
		targets[u.name] = change.Commit(u.values[0])
	}
	return r.git.protectFromGC(ctx, targets, func() error { return r.updateRefs(ctx, joinNUL(append(script, "commit")), updates) })
}

// updateRefs runs a script of updates, and waits for the locks that other git commands hold.
func (r *Repo) updateRefs(ctx context.Context, script string, updates []update) error {
	git := r.git.input(script).withIdentity(symphonyIdentity, symphonyIdentity).set("core.filesRefLockTimeout=100", "core.packedRefsTimeout=30000")
	for {
		// The update is not cancelled once it has started, so that the caller knows its result.
		err := git.run(context.WithoutCancel(ctx), "update-ref", "-m", "symphony", "--no-deref", "-z", "--stdin")
		if err == nil {
			return nil
		}
		if clash := nameClash.FindStringSubmatch(err.Error()); clash != nil {
			old, wanted := strings.TrimPrefix(clash[1], branches), strings.TrimPrefix(clash[2], branches)
			return fmt.Errorf("git cannot create %q while %q exists; if that is a branch, rename it with `git branch -m %s NEW-NAME`", wanted, old, old)
		}
		lock := blockingLock(err, updates)
		if lock == "" || ctx.Err() != nil {
			return fmt.Errorf("%s %q: %w", updates[0].verb, updates[0].name, errors.Join(err, ctx.Err()))
		}
		if err := breakIfStale(filepath.Join(r.Dir, lock)); err != nil {
			return fmt.Errorf("unlock %q: %w", lock, err)
		}
		time.Sleep(5 * time.Millisecond) // Some versions of git do not wait for every lock.
	}
}

// blockingLock returns the lock file that made the updates fail with err, or "" if a lock was not the cause.
func blockingLock(err error, updates []update) string {
	for _, u := range updates {
		if failedWith(err, u.name+".lock': File exists") {
			return u.name + ".lock"
		}
	}
	if failedWith(err, "cannot lock references") { // The reftable format has one lock for all refs.
		return "reftable/tables.list.lock"
	}
	return ""
}

func breakIfStale(lock string) error {
	info, err := os.Lstat(lock)
	if err == nil && time.Since(info.ModTime()).Abs() > staleLockAge {
		err = os.Remove(lock)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// CheckedOut returns the worktree that has a branch checked out or is rebasing
// it, or "" if none has.
func (r *Repo) CheckedOut(ctx context.Context, branch string) (worktree string, err error) {
	ref := branches + strings.TrimPrefix(branch, branches)
	out, err := r.git.output(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return "", fmt.Errorf("look for checkouts of %q: %w", branch, err)
	}
	for i, record := range strings.Split(out, "\x00\x00") {
		fields := strings.Split(record, "\x00")
		dir := strings.TrimPrefix(fields[0], "worktree ")
		gitDir := r.Dir
		if i > 0 {
			gitDir = gitDirOf(dir)
		} else if r.ownDir == r.Dir {
			dir = r.Root // When .git is a file, git only guesses this path.
		}
		deleted := strings.Contains(record, "\x00prunable")
		if !deleted && (slices.Contains(fields, "branch "+ref) || slices.Contains(fields, "detached") && rebasing(gitDir, ref)) {
			return dir, nil
		}
	}
	return "", nil
}

func rebasing(gitDir, ref string) bool {
	return slices.ContainsFunc([]string{"rebase-merge", "rebase-apply"}, func(state string) bool {
		name, err := os.ReadFile(filepath.Join(gitDir, state, "head-name"))
		return err == nil && strings.TrimSpace(string(name)) == ref
	})
}

// gitDirOf returns a checkout's .git, or the folder that it points to.
func gitDirOf(checkout string) string {
	dotGit := filepath.Join(checkout, ".git")
	pointer, err := os.ReadFile(dotGit)
	if err != nil {
		return dotGit
	}
	return absolute(checkout, strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")))
}
