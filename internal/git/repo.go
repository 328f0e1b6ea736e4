// Package git runs git on the user's repository. It knows commits, diffs, merges, refs and remotes, and
// nothing of runs or tasks.
//
// A [Repo] adds objects, and moves the refs that it is asked to move. It never changes the user's HEAD, stash
// or config, and it runs no hooks. Only [Repo.FastForward] changes the user's files and index. A [Worktree]
// fills a folder from a commit and reads the folder back; package workspace builds on that. A [Remote] fetches
// and pushes.
//
// A scratch commit is an unsigned commit by Symphony that only carries files from one step to the next.
// [Repo.Commit] makes the commits that people see.
package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// minVersion is the major and minor version of the oldest supported git.
var minVersion = []int{2, 39}

// Repo is the user's repository. It is safe for concurrent use.
type Repo struct {
	// Root is the top of the user's checkout.
	Root string
	// Dir is the git directory that all the repository's worktrees share.
	Dir string

	// ownDir is the git directory of this checkout: Dir, unless it is a linked worktree.
	ownDir       string
	config       config
	git          command
	lastListing  atomic.Pointer[listing]
	lastUserRefs atomic.Pointer[userRefs]
	// diffs has the output of recent, small diffs. Checks, reviews and the merge queue all ask for the same ones.
	diffs memo
	// prefetched has a sync.Once for each comparison whose files a partial clone fetches.
	prefetched sync.Map
}

// Open finds the repository that contains dir. Git will run with environ, minus the variables that would
// point it at another repository. Git's settings are read once, by Open.
func Open(ctx context.Context, dir string, environ []string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	git := command{place: proc.Place{Dir: dir, Env: environment(environ)}}
	if err := requireVersion(ctx, git); err != nil {
		return nil, err
	}
	out, err := git.line(ctx, "rev-parse", "--is-bare-repository", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
	fields := strings.Split(out, "\n")
	switch {
	case failedWith(err, "dubious ownership"):
		_, advice, _ := strings.Cut(err.Error(), "git config")
		return nil, fmt.Errorf("the repository at %q belongs to another user; if you trust it, run `git config%s`", dir, advice)
	case failedWith(err, "not a git repository"):
		return nil, fmt.Errorf("%q is not in a git repository; go to one, or run `git init` and commit your files", dir)
	case fields[0] == "true":
		return nil, fmt.Errorf("%q is a bare repository; run Symphony in a checkout made with `git clone` or `git worktree add`", dir)
	case failedWith(err, "must be run in a work tree"):
		return nil, fmt.Errorf("%q is inside a git directory; run Symphony among the repository's files", dir)
	case err != nil:
		return nil, fmt.Errorf("open the repository at %q: %w", dir, err)
	case len(fields) != 4:
		return nil, fmt.Errorf("the path of the repository at %q holds a line break; rename that folder", dir)
	}
	return open(ctx, git, fields[1], fields[2], fields[3])
}

func open(ctx context.Context, git command, ownDir, dir, root string) (*Repo, error) {
	git = git.env("GIT_DIR="+ownDir, "GIT_WORK_TREE="+root)
	git.place.Dir, git.backup, git.trees = root, backup{dir}, new(memo)
	if git.backup.mkdir(git.backup.dir()) == nil { // A read-only repository has no backup, and needs none.
		git = git.withAlternates(git.backup.dir())
	}
	config, err := readConfig(ctx, git)
	if err != nil {
		return nil, fmt.Errorf("read the git settings of %q: %w", root, err)
	}
	for hook := range config.hooks() {
		git = git.set(hook + ".enabled=false")
	}
	return &Repo{Root: root, Dir: dir, ownDir: ownDir, config: config, git: git}, nil
}

func requireVersion(ctx context.Context, git command) error {
	out, err := git.line(ctx, "version")
	if errors.Is(err, proc.ErrNotFound) {
		return fmt.Errorf("git is not on the PATH; install git %d.%d or newer", minVersion[0], minVersion[1])
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || slices.Compare([]int{major, minor}, minVersion) < 0 {
		return fmt.Errorf("%q is too old; install git %d.%d or newer", out, minVersion[0], minVersion[1])
	}
	return nil
}

// Resolve returns the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (change.Commit, error) {
	// This takes two steps, since the suffix would become part of a search such as ":/fix".
	id, err := r.objectID(ctx, rev)
	if err == nil && id != "" {
		id, err = r.objectID(ctx, id+"^{commit}")
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("resolve %q: %w", rev, err)
	case id != "":
		return change.Commit(id), nil
	case rev == "HEAD":
		return "", errors.New("this branch has no commits yet; make one with `git add -A && git commit --allow-empty -m 'First commit'`")
	}
	return "", fmt.Errorf("no commit is called %q; name a branch, tag or commit (`git branch --all` lists the branches, and `git fetch` gets new ones)", rev)
}

// objectID returns the id of the object that rev names, or "" if rev does not name exactly one object.
func (r *Repo) objectID(ctx context.Context, rev string) (string, error) {
	id, err := r.git.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev)
	if answeredNo(err) || strings.HasPrefix(id, "^") {
		return "", nil
	}
	return id, err
}

// Describe names rev for people: HEAD becomes its branch, or "detached HEAD".
func (r *Repo) Describe(ctx context.Context, rev string) string {
	if rev != "HEAD" {
		return rev
	}
	ref, err := r.git.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	switch {
	case answeredNo(err):
		return "detached HEAD"
	case err != nil:
		return rev
	}
	return strings.TrimPrefix(ref, branches)
}

// Dirty reports whether the user's checkout has edited, staged or untracked files. It ignores except, a file
// at the checkout's root.
func (r *Repo) Dirty(ctx context.Context, except string) (bool, error) {
	changes, err := r.git.list(ctx, "status", "--porcelain", "-z", "--untracked-files=normal", "--no-renames")
	return slices.ContainsFunc(changes, func(status string) bool { return status[len("XY "):] != except }), err
}

// Untracked lists the untracked paths in the user's checkout, ignored or not. A folder with no tracked file
// is listed as one item, and is not read.
func (r *Repo) Untracked(ctx context.Context) ([]string, error) {
	paths, err := r.git.list(ctx, "ls-files", "-z", "--others", "--directory")
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, "/")
	}
	return paths, err
}

// HasRef reports whether the git directory at dir, which need not exist, has a ref.
func (r *Repo) HasRef(ctx context.Context, dir, name string) (bool, error) {
	err := r.git.env("GIT_DIR="+dir).run(ctx, "show-ref", "--verify", "--quiet", name)
	if answeredNo(err) || failedWith(err, "not a git repository") {
		return false, nil
	}
	return err == nil, err
}

// Remotes returns the names of the remotes.
func (r *Repo) Remotes(ctx context.Context) ([]string, error) {
	out, err := r.git.output(ctx, "remote")
	return strings.Fields(out), err
}

// withoutCheckout returns a command that sees the repository's objects, but not the user's files or index.
// The user's edits then cannot change the result. The caller must remove the folder afterwards.
func (r *Repo) withoutCheckout() (git command, folder scratch.Folder, err error) {
	folder, err = scratch.New()
	git = r.git.env("GIT_WORK_TREE="+folder.Path, "GIT_INDEX_FILE="+filepath.Join(folder.Path, "index")).set("core.sparseCheckout=false")
	git.place.Dir = folder.Path
	return git, folder, err
}
