// Package workspace manages the folders in which agents and gates work. It keeps each folder isolated from
// the user's checkout, warm between uses, and safe from losing work in a crash. Package git does the
// plumbing beneath it, and package toolchain finds the commands to run in it.
//
// A workspace is taken with [Pool.Acquire], filled by [Workspace.Checkout], set up by [Workspace.Prepare],
// and read back by [Workspace.Snapshot] or [Workspace.Save]. Its holder is the agent or the gates that use
// it until [Workspace.Release]. Each workspace is a git repository that reads the user's objects and has no
// remote.
//
// These are the files under Symphony's home:
//
//	ports/N                 the lock on a range of ports
//	workspaces/REPO/N.lock  the lock on workspace N; never removed, so all processes lock the same file
//	workspaces/REPO/N/      the folder in which commands run, and Symphony's records of it
//	workspaces/REPO/caches/ the caches that workspaces share
//	folders/REPO/NAME/      the [Folder] of a task that a person has taken, laid out like a workspace
//	previews/REPO/N/        the [Folder] of a preview
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/slow"
)

// Pool is one repository's workspaces. It lasts across runs, and any number of
// goroutines and processes may share it.
type Pool struct {
	// Host must be set before the first workspace is acquired.
	Host Host

	repo      *git.Repo
	home, dir string

	// These are computed from Host on first use.
	caches     func() []userCache
	shared     func() []string
	links      func() []installedLink
	editable   func() bool
	mountProbe sync.Once
	mounts     bool
}

// Host describes the user's machine.
type Host struct {
	// Sandbox, if set, confines setup and all other commands.
	Sandbox proc.Sandbox
	// Environ is the user's whole environment.
	Environ []string
	// Shared are paths that commands may use without redirection, even in the user's checkout.
	Shared []string
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// NewPool returns the pool of repo under home.
func NewPool(repo *git.Repo, home string) (*Pool, error) {
	resolved, err := makeHome(home)
	if err != nil {
		return nil, fmt.Errorf("make a folder for workspaces: %w; set SYMPHONY_HOME to a folder that you can write to", err)
	}
	// Linked worktrees share a pool.
	project := unsafeInName.ReplaceAllString(filepath.Base(filepath.Dir(repo.Dir)), "")
	name := fmt.Sprintf("%.16s-%.10s", project, Digest(repo.Dir))
	p := &Pool{repo: repo, home: resolved, dir: filepath.Join(resolved, "workspaces", name)}
	p.caches, p.shared = sync.OnceValue(p.findCaches), sync.OnceValue(p.findShared)
	p.links, p.editable = sync.OnceValue(p.findLinks), sync.OnceValue(p.findEditableInstall)
	return p, nil
}

func makeHome(home string) (string, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	home, err := filepath.Abs(home)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(home)
}

// Acquire takes a free workspace for a purpose, and tries the preferred numbers first. It adds a workspace
// if none is free. If a dead holder left work in a workspace, Acquire saves that work first. If saving
// fails, Acquire leaves that workspace untouched and tries the next.
func (p *Pool) Acquire(ctx context.Context, purpose Purpose, preferred ...int) (*Workspace, error) {
	defer slow.Step(ctx, "waiting for a workspace")()
	for i := 0; ctx.Err() == nil; i++ {
		n := i + 1 - len(preferred)
		if i < len(preferred) {
			n = preferred[i]
		}
		if !usableFor(p.root(n), purpose) {
			continue
		}
		w, err := p.take(n)
		if errors.Is(err, errBusy) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("take a workspace: %w", err)
		}
		if _, err := w.saveAbandoned(ctx); err != nil || !usableFor(w.root, purpose) {
			w.Release()
			continue
		}
		if err := w.initialize(ctx, purpose); err != nil {
			w.Release()
			return nil, fmt.Errorf("take the workspace %q: %w", w.Dir, err)
		}
		return w, nil
	}
	return nil, ctx.Err()
}

func (p *Pool) root(n int) string { return filepath.Join(p.dir, strconv.Itoa(n)) }

// take locks workspace n, whether or not it exists yet.
func (p *Pool) take(n int) (*Workspace, error) {
	root := p.root(n)
	held, err := tryLock(root + ".lock")
	if err != nil {
		return nil, err
	}
	id, _ := identityOf(root)
	return &Workspace{
		Number: n, Purpose: id.Purpose, Dir: filepath.Join(root, id.Folder), Temp: tempOf(root),
		pool: p, root: root, locks: []*os.File{held},
	}, nil
}

// numbers lists the workspaces that exist.
func (p *Pool) numbers() ([]int, error) {
	entries, err := os.ReadDir(p.dir)
	var numbers []int
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, ignoreMissing(err)
}
