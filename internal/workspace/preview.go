package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/proc"
)

// maxPreviews is how many previews a repository keeps, apart from older ones that are in use.
const maxPreviews = 5

// Preview opens a throwaway folder for a tree. If an earlier preview still has exactly that tree, the folder
// [Folder.Exists]. Otherwise it is new, and the oldest previews that are not in use make room for it.
func (p *Pool) Preview(ctx context.Context, tree change.Change) (*Folder, error) {
	roots, inUse := p.previews(), workingFolders(ctx)
	for _, root := range roots {
		if f, err := p.openFolder(ctx, root); err == nil {
			if f.holds(ctx, tree) {
				return f, nil
			}
			f.Release()
		}
	}
	for _, root := range roots[min(len(roots), maxPreviews-1):] {
		_ = p.removePreview(ctx, root, inUse) // The next preview tries again.
	}
	for n := 1; ; n++ {
		root := filepath.Join(p.beside("previews"), strconv.Itoa(n))
		if exists(root) {
			continue
		}
		f, err := p.openFolder(ctx, root)
		if errors.Is(err, errBusy) {
			continue
		}
		if err != nil || !f.Exists() {
			return f, err
		}
		f.Release() // Another process has just made it.
	}
}

// holds reports whether a preview has the files of a tree, and its setup has succeeded.
func (f *Folder) holds(ctx context.Context, tree change.Change) bool {
	same := func(a, b change.Commit) bool {
		changed, err := f.pool.repo.Changed(ctx, change.Change{Before: a, After: b})
		return err == nil && len(changed) == 0
	}
	if !f.Exists() || f.record.SetupFailed || f.head != tree.Before || !same(f.baseline.Files, tree.After) {
		return false
	}
	r, err := f.Read(ctx) // This also makes it the newest preview.
	return err == nil && len(r.Submodules) == 0 && same(r.files, tree.After)
}

// previews returns the root of each preview, the one that was used last first.
func (p *Pool) previews() (roots []string) {
	entries, _ := os.ReadDir(p.beside("previews")) // The folder does not exist before the first preview.
	for _, e := range entries {
		if e.IsDir() {
			roots = append(roots, filepath.Join(p.beside("previews"), e.Name()))
		}
	}
	used := func(root string) FileTime { return lastChange(filepath.Join(root, folderRecordName)) }
	slices.SortFunc(roots, func(a, b string) int { return cmp.Compare(used(b), used(a)) })
	return roots
}

// CleanPreviews removes the previews that are not in use.
func (p *Pool) CleanPreviews(ctx context.Context) (cleaned Cleaned) {
	inUse := workingFolders(ctx)
	for _, root := range p.previews() {
		if err := p.removePreview(ctx, root, inUse); err != nil {
			id, _ := identityOf(root)
			cleaned.Kept = append(cleaned.Kept, Kept{filepath.Join(root, id.Folder), err.Error()})
		} else {
			cleaned.Removed++
		}
	}
	return cleaned
}

func (p *Pool) removePreview(ctx context.Context, root string, inUse folderSet) error {
	if inUse.within(root) {
		return errBusy
	}
	held, err := tryLock(root + ".lock")
	if err != nil {
		return err
	}
	defer unlock(held)
	return (&Folder{Workspace: &Workspace{pool: p, root: root}}).Remove(ctx)
}

// InUse reports whether a process, such as the person's shell, has its working folder within the folder.
func (f *Folder) InUse(ctx context.Context) bool { return workingFolders(ctx).within(f.Dir) }

type folderSet []string

func (s folderSet) within(dir string) bool {
	return slices.ContainsFunc(s, func(path string) bool { return hasPathPrefix(path, dir) })
}

// workingFolders returns the working folders of the processes that the user may see.
func workingFolders(ctx context.Context) (dirs folderSet) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // The pattern is valid.
	for _, link := range links {
		if dir, err := os.Readlink(link); err == nil {
			dirs = append(dirs, dir)
		}
	}
	if len(links) > 0 {
		return dirs
	}
	var out strings.Builder // macOS has no /proc.
	_, _ = proc.Direct(ctx, proc.Command{Place: proc.Place{Dir: "/"}, Args: []string{"/usr/sbin/lsof", "-w", "-d", "cwd", "-Fn"}, Stdout: &out})
	for line := range strings.Lines(out.String()) {
		if dir, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "n"); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
