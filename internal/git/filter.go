package git

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Git starts a filter in the work tree, with the user's rights, and an agent's .gitattributes can call any
// filter. In a workspace, the filter would then load the agent's version of a relative script, a module or a
// configuration file. So every filter starts in another directory.

// lfsHome is the directory, in a worktree's private git directory, in which Git LFS runs. It holds only the
// user's .lfsconfig. LFS cannot run in the user's checkout, because it would truncate a file to the size of
// the user's copy.
const lfsHome = "lfs-home"

// unreadInputMessage is the error for a clean filter that opens the file by name. Such a filter has read the
// user's copy of the file, not the workspace's.
const unreadInputMessage = "a clean filter of your git settings did not read its standard input; " +
	"it runs in your checkout, so give it /dev/stdin in place of %f"

var (
	filterCommand = regexp.MustCompile(`^filter\..*\.(clean|smudge|process)$`)
	callsLFS      = regexp.MustCompile(`\bgit[- ]lfs\b`)
)

// withUserFilters changes the user's filters so that they run outside the worktree.
func (w *Worktree) withUserFilters(git command) command {
	git = git.env("SYMPHONY_CHECKOUT="+w.repo.Root, "SYMPHONY_LFS_HOME="+filepath.Join(w.gitDir, lfsHome), "SYMPHONY_UNREAD="+unreadInputMessage)
	for key, script := range w.repo.config {
		if filterCommand.MatchString(key) && script != "" {
			git = git.setByVariable(key, relocate(key, script))
		}
	}
	return git
}

// makeLFSHome writes an .lfsconfig even if the user has none. Otherwise LFS would read the agent's
// .lfsconfig from the index.
func (w *Worktree) makeLFSHome() error {
	users, _ := os.ReadFile(filepath.Join(w.repo.Root, ".lfsconfig"))
	return writeFiles(w.gitDir, map[string]string{lfsHome + "/.lfsconfig": string(users)})
}

// relocate returns a filter's script, changed to run outside the worktree.
func relocate(key, script string) string {
	dir := "$SYMPHONY_CHECKOUT"
	switch {
	case callsLFS.MatchString(script):
		dir = "$SYMPHONY_LFS_HOME"
	case strings.HasSuffix(key, ".clean") && strings.Contains(script, "%f"):
		script = "(" + script + "\n) || exit\n" + `test "$(head -c 1 | wc -c)" -eq 0 || { echo "$SYMPHONY_UNREAD" >&2; exit 1; }`
	}
	return `export GIT_WORK_TREE="` + dir + `"; cd "$GIT_WORK_TREE" || exit` + "\n" + script
}
