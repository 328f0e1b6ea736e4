// Package history replays a repository's commits as tasks, and checks that
// Symphony ends on the tree that the repository did.
package history

import (
	"context"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/proc"
)

// History is a stretch of first-parent commits, in a lab's clone.
type History struct {
	lab *lab.Lab
	// base is the commit, or the empty tree, before the first commit.
	base    string
	commits []commit
}

type commit struct {
	id, parent string
	changes    []change
}

// change is what a commit did to one path. A rename is two changes.
type change struct {
	path     string
	from, to entry
}

// entry is a path's mode and object.
type entry struct{ mode, id string }

func (e entry) exists() bool    { return e.mode != "000000" }
func (e entry) submodule() bool { return e.mode == "160000" }

// verbatim keeps attributes from converting files, so that a blob that was
// committed against them comes back as it is.
const verbatim = "* -text !eol -ident !filter !working-tree-encoding\n"

// Read clones the last n commits of a repository, or all if it has fewer. It
// only reads the repository, and the clone shares no file with it.
func Read(ctx context.Context, l *lab.Lab, repo string, n int) (*History, error) {
	if err := clone(ctx, l, repo, n+1); err != nil {
		return nil, fmt.Errorf("clone %q: %w", repo, err)
	}
	list, err := l.Git(ctx, "rev-list", "--first-parent", "--reverse", "--max-count="+strconv.Itoa(n+1), "HEAD", "--")
	if err != nil {
		return nil, fmt.Errorf("list the commits of %q: %w", repo, err)
	}
	h, ids := &History{lab: l}, strings.Fields(list)
	if len(ids) > n {
		h.base, ids = ids[0], ids[1:]
	} else if h.base, err = l.Git(ctx, "mktree"); err != nil {
		return nil, err
	}
	parent := h.base
	for _, id := range ids {
		changes, err := h.diff(ctx, parent, id)
		if err != nil {
			return nil, err
		}
		h.commits, parent = append(h.commits, commit{id, parent, changes}), id
	}
	return h, nil
}

func clone(ctx context.Context, l *lab.Lab, repo string, depth int) error {
	// The user's own settings say whose repositories git may read.
	asUser := func(args ...string) (string, error) {
		cmd := l.Command(ctx, "git", args...)
		cmd.Dir, cmd.Env = "", proc.Allowed(os.Environ())
		return lab.Output(cmd)
	}
	gitDir, err := asUser("-C", repo, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	_, err = asUser("clone", "--no-local", "--no-checkout", "--no-tags", "--template=", "--depth="+strconv.Itoa(depth),
		strings.TrimSuffix(gitDir, "\n"), l.Path("repo"))
	if err != nil {
		return err
	}
	return l.Write("repo/.git/info/attributes", verbatim)
}

func (h *History) tip() string { return h.commits[len(h.commits)-1].id }

func (h *History) diff(ctx context.Context, from, to string, options ...string) (changes []change, err error) {
	out, err := h.lab.Git(ctx, append(diffTree(options...), "-z", from, to)...)
	for fields := splitNUL(out); err == nil && len(fields) >= 2; fields = fields[2:] {
		c := change{path: fields[1]}
		_, err = fmt.Sscanf(fields[0], ":%s %s %s %s", &c.from.mode, &c.to.mode, &c.from.id, &c.to.id)
		changes = append(changes, c)
	}
	return changes, err
}

func diffTree(options ...string) []string {
	return append([]string{"diff-tree", "-r", "--no-renames", "--ignore-submodules=none"}, options...)
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// folders returns the folders above a path, innermost first.
func folders(name string) (above []string) {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		above = append(above, name)
	}
	return above
}
