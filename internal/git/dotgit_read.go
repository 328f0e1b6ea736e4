package git

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// statDotGit reports whether name is a regular file in the agent's .git.
//
// An agent can corrupt its workspace's .git, so Symphony reads single files from it and never runs git on
// it. A file that cannot be read counts as absent.

func (w *Worktree) statDotGit(name string) (path string, info os.FileInfo, ok bool) {
	path = filepath.Join(w.dir, ".git", name)
	info, err := os.Lstat(path)
	return path, info, err == nil && info.Mode().IsRegular()
}

func (w *Worktree) readDotGit(name string) string {
	file, info, ok := w.statDotGit(name)
	if !ok || info.Size() > 256<<20 {
		return ""
	}
	text, _ := os.ReadFile(file)
	return string(text)
}

// withAgentObjects returns a command that can also read the objects in the agent's .git.
func (w *Worktree) withAgentObjects() command {
	return w.fromCheckout().withAlternates(w.git.backup.dir(), filepath.Join(w.dir, ".git", "objects"))
}

// ForceAdded returns the ignored files that are in the agent's index, as after `git add -f` or `git mv`.
func (w *Worktree) ForceAdded(ctx context.Context) []string {
	index, info, ok := w.statDotGit("index")
	if !ok || info.ModTime().Equal(w.LastReset()) { // The agent has not changed the index.
		return nil
	}
	paths, _ := w.git.env("GIT_INDEX_FILE="+index).list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	return paths
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

func parsePackedRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
			refs[name] = id
		}
	}
	return refs
}

// initialRefs returns the packed-refs that CreateDotGit wrote. It is empty if an older release created the
// .git.
func (w *Worktree) initialRefs() string {
	text, _ := os.ReadFile(filepath.Join(w.gitDir, initialRefsFile))
	return string(text)
}

// writtenRefs returns, by full name, the refs that the agent may have created or moved.
func (w *Worktree) writtenRefs() map[string]string {
	refs := map[string]string{}
	_, packed, _ := w.statDotGit("packed-refs")
	if private, _ := os.Stat(filepath.Join(w.gitDir, initialRefsFile)); !os.SameFile(packed, private) {
		was := parsePackedRefs(w.initialRefs())
		refs = parsePackedRefs(w.readDotGit("packed-refs"))
		maps.DeleteFunc(refs, func(name, id string) bool { return was[name] == id })
	}
	_ = fs.WalkDir(os.DirFS(filepath.Join(w.dir, ".git")), "refs", func(name string, _ fs.DirEntry, _ error) error {
		if id := strings.TrimSpace(w.readDotGit(name)); id != "" && !strings.HasSuffix(name, ".lock") {
			refs[name] = id
		}
		return nil
	})
	maps.DeleteFunc(refs, func(_, id string) bool { return !objectName.MatchString(id) })
	return refs
}

// agentHead returns the commit at the agent's HEAD, or "" if there is none.
func (w *Worktree) agentHead(written map[string]string) string {
	head := strings.TrimSpace(w.readDotGit("HEAD"))
	if name, onBranch := strings.CutPrefix(head, "ref: "); onBranch {
		if head = written[name]; head == "" {
			head = parsePackedRefs(w.initialRefs())[name]
		}
	}
	return objectName.FindString(head)
}

// reflogEntry records that a ref moved from one commit to another.
type reflogEntry struct{ from, to, message string }

// reflog returns the entries of a log in the agent's .git, newest first.
func (w *Worktree) reflog(name string) []reflogEntry {
	var entries []reflogEntry
	for line := range strings.Lines(w.readDotGit(name)) {
		fields, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if ids := strings.Fields(fields); len(ids) > 2 && objectName.MatchString(ids[0]) && objectName.MatchString(ids[1]) {
			entries = append(entries, reflogEntry{ids[0], ids[1], message})
		}
	}
	slices.Reverse(entries)
	return entries
}

// detachedHeads returns each detached HEAD that the agent moved away from with a checkout, and the detached
// HEADs of the worktrees that the agent added.
func (w *Worktree) detachedHeads() []string {
	var ids []string
	dirs := []string{"."}
	added, _ := fs.Glob(os.DirFS(filepath.Join(w.dir, ".git")), "worktrees/*")
	for _, dir := range added {
		if id := strings.TrimSpace(w.readDotGit(path.Join(dir, "HEAD"))); objectName.MatchString(id) {
			ids = append(ids, id)
		}
	}
	for _, dir := range append(dirs, added...) {
		for _, m := range w.reflog(path.Join(dir, "logs/HEAD")) {
			if strings.HasPrefix(m.message, "checkout: moving from "+m.from) {
				ids = append(ids, m.from)
			}
		}
	}
	return ids
}

// formerHeads returns the commits that HEAD moved away from with a checkout or a reset. They are all that
// remains of a branch that the agent deleted.
func (w *Worktree) formerHeads() []string {
	var ids []string
	for _, m := range w.reflog("logs/HEAD") {
		if (strings.HasPrefix(m.message, "checkout: ") || strings.HasPrefix(m.message, "reset: ")) && !slices.Contains(ids, m.from) {
			ids = append(ids, m.from)
		}
	}
	return ids
}

// switchEntry matches the reflog entry of a checkout, or of a reset to a name other than HEAD.
var switchEntry = regexp.MustCompile(`^checkout: |^reset: moving to [^H@]`)

// SwitchedBase detects that the agent switched to a commit whose history lacks head, as with `git checkout
// main`. The files then lack what head added, although the agent never meant to undo that. SwitchedBase
// returns the merge base of the agent's HEAD and head, or "" if the agent did not switch to such a commit.
func (w *Worktree) SwitchedBase(ctx context.Context, head change.Commit) change.Commit {
	entries := w.reflog("logs/HEAD")
	last := slices.IndexFunc(entries, func(m reflogEntry) bool { return m.from != m.to && switchEntry.MatchString(m.message) })
	if last < 0 || entries[last].to == string(head) {
		return ""
	}
	for _, tip := range []string{entries[last].to, entries[0].to} {
		if !answeredNo(w.withAgentObjects().run(ctx, "merge-base", "--is-ancestor", string(head), tip)) {
			return ""
		}
	}
	base, _ := w.withAgentObjects().line(ctx, "merge-base", string(head), entries[0].to)
	return change.Commit(base)
}
