package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/change"
)

// initialRefsFile is the file, in the private git directory, that has the packed-refs as Lend wrote it.
const initialRefsFile = "lent-refs"

// CreateDotGit gives the folder, which has just been reset to files, a .git for others to
// use. It borrows the user's objects, has copies of their branches, remote-tracking
// branches and tags, and is on a branch of its own at head. It has no remote, so
// nothing done in it reaches the user.
func (w *Worktree) CreateDotGit(ctx context.Context, head, files change.Commit) error {
	refs, err := w.repo.refsToCopy(ctx)
	if err != nil {
		return err
	}
	w.prefetch(ctx, head)
	dotGit := filepath.Join(w.dir, ".git")
	settings := maps.Clone(w.settings)
	author := w.repo.author()
	maps.Copy(settings, config{
		"user.name":             author.name,
		"user.email":            author.email,
		"commit.gpgsign":        "false",
		"tag.gpgsign":           "false",
		"core.hookspath":        filepath.Join(dotGit, "hooks"),
		"core.logallrefupdates": "true", // Only the reflog remembers a detached HEAD that was left.
	})
	own := branches + freeBranch(refs)
	contents := map[string]string{
		"config":                  settings.String(),
		"HEAD":                    "ref: " + own + "\n",
		own:                       string(head) + "\n",
		"objects/info/alternates": w.git.backup.userObjects() + "\n" + w.git.backup.dir() + "\n",
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := os.ReadFile(filepath.Join(w.repo.Dir, name)); err == nil {
			contents[name] = string(content)
		}
	}
	if err := errors.Join(writeFiles(dotGit, contents), w.writePackedRefs(dotGit, refs)); err != nil {
		return err
	}
	// Without its keys, git-crypt's filter fails even `git status`.
	err = os.CopyFS(filepath.Join(dotGit, "git-crypt"), os.DirFS(filepath.Join(w.repo.Dir, "git-crypt")))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	index := filepath.Join(dotGit, "index")
	if err := w.copyIndex(index); err != nil || head == files {
		return err
	}
	return w.fromCheckout().env("GIT_INDEX_FILE="+index).run(ctx, "read-tree", "--reset", "-i", "--no-recurse-submodules", "--end-of-options", string(head))
}

// refsToCopy returns the user's refs, sorted by name. The branches of runs are among
// them, because one run may be the base of another.
func (r *Repo) refsToCopy(ctx context.Context) ([]namedRef, error) {
	users, err := r.userRefs(ctx)
	if err != nil {
		return nil, err
	}
	prefixes := []string{branches + "symphony/"}
	for key := range r.config {
		if remote, ok := strings.CutSuffix(key, ".url"); ok && strings.HasPrefix(remote, "remote.") {
			prefixes = append(prefixes, "refs/remotes/"+strings.TrimPrefix(remote, "remote.")+"/symphony/")
		}
	}
	runs, err := r.namedRefs(ctx, prefixes)
	refs, rest := make([]namedRef, 0, len(users.refs)+len(runs)), users.refs
	for _, ref := range runs {
		if i, found := searchRefs(rest, ref.name); !found {
			refs, rest = append(append(refs, rest[:i]...), ref), rest[i:]
		}
	}
	return append(refs, rest...), err
}

func searchRefs(sorted []namedRef, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(ref namedRef, name string) int { return strings.Compare(ref.name, name) })
}

// freeBranch returns "work", or else the first of "work-2", "work-3"… that none of the sorted refs clashes with.
func freeBranch(refs []namedRef) string {
	for name, n := "work", 2; ; name, n = fmt.Sprint("work-", n), n+1 {
		if !slices.ContainsFunc(namespaces, func(namespace string) bool {
			_, same := searchRefs(refs, namespace+name)
			i, _ := searchRefs(refs, namespace+name+"/")
			return same || i < len(refs) && strings.HasPrefix(refs[i].name, namespace+name+"/")
		}) {
			return name
		}
	}
}

// writePackedRefs writes the sorted refs into the lent .git. Its packed-refs is a hard link to the
// private copy. Git replaces that file to change it, so the link shows whether it has.
func (w *Worktree) writePackedRefs(dotGit string, refs []namedRef) error {
	symbolic := map[string]string{}
	packed := append(make([]byte, 0, 80*len(refs)), "# pack-refs with: sorted \n"...)
	for _, ref := range refs {
		if ref.target != "" {
			symbolic[ref.name] = "ref: " + ref.target + "\n"
			continue
		}
		for _, text := range [...]string{ref.id, " ", ref.name, "\n"} {
			packed = append(packed, text...)
		}
	}
	private, public := filepath.Join(w.gitDir, initialRefsFile), filepath.Join(dotGit, "packed-refs")
	if err := errors.Join(writeFiles(dotGit, symbolic), os.RemoveAll(private), os.RemoveAll(public), os.WriteFile(private, packed, 0o644)); err != nil {
		return err
	}
	if os.Link(private, public) != nil {
		return os.WriteFile(public, packed, 0o644)
	}
	return nil
}

// prefetch makes a partial clone fetch the files that are needed to compare head with the
// remote's default branch and with the user's upstream branch. A workspace has no remote,
// so it cannot fetch them itself. Most gates never ask for them, so a failure is ignored.
func (w *Worktree) prefetch(ctx context.Context, head change.Commit) {
	for _, remote := range w.repo.promisors() {
		git := w.repo.git
		git.timeout = remoteTimeout
		for _, base := range []string{"refs/remotes/" + remote + "/HEAD", "@{upstream}"} {
			// This lists head, base, and the commit at which they part. Only the last two say what is needed.
			ends, err := git.line(ctx, "rev-parse", base+"..."+string(head))
			if err != nil {
				continue
			}
			once, _ := w.repo.prefetched.LoadOrStore(strings.Replace(ends, string(head), "", 1), new(sync.Once))
			once.(*sync.Once).Do(func() {
				for _, dots := range []string{"...", ".."} {
					_ = git.run(ctx, slices.Concat([]string{"diff", "--shortstat", "--no-renames"}, plainDiff, []string{base + dots + string(head), "--"})...)
				}
			})
		}
	}
}

// ObjectFolders returns the folders from which a lent .git reads the objects of a git
// directory: its own, and those of the repositories from which it borrows in turn.
func ObjectFolders(gitDir string) []string {
	folders := []string{filepath.Join(gitDir, "objects")}
	for i := 0; i < len(folders); i++ {
		alternates, _ := os.ReadFile(filepath.Join(folders[i], "info", "alternates")) // Most have none.
		for line := range strings.Lines(string(alternates)) {
			if folder := absolute(folders[i], strings.TrimSpace(line)); filepath.Base(folder) == "objects" && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return append(folders, filepath.Join(gitDir, "lfs", "objects"))
}
