package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// backup protects the objects that Symphony writes from `git gc --prune=now`, which
// deletes every object that no ref held when it started.
//
// Symphony writes objects to objects/symphony, where gc does not look, and both
// Symphony and workspaces read from there. The objects of each commit are hard-linked
// into the user's object directory, and listed in a manifest. When a ref is set and gc
// may have deleted those links, the listed objects are added again as a pack.
type backup struct {
	// gitDir is the user's git directory.
	gitDir string
}

const (
	// backupLifetime is how long the backup keeps an object. Git keeps unreachable objects equally long by
	// default.
	backupLifetime = 14 * 24 * time.Hour
	// maxGCDuration is the age at which git itself assumes that gc.pid was left by a killed gc.
	maxGCDuration = 12 * time.Hour
	// pinPrefix begins the refs that protect a commit only while a workspace has it checked out.
	pinPrefix = RefPrefix + "_workspaces/"
)

func (b backup) userObjects() string { return filepath.Join(b.gitDir, "objects") }

func (b backup) dir() string { return filepath.Join(b.userObjects(), "symphony") }

func (b backup) manifest(c string) string { return filepath.Join(b.dir(), "manifests", c) }

func loosePath(objects, id string) string { return filepath.Join(objects, id[:2], id[2:]) }

// mkdir makes a directory with the permissions of the user's object directory, which a group may share.
func (b backup) mkdir(path string) error {
	like, err := os.Stat(b.userObjects())
	if err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(path, like.Mode())
}

// withAlternates makes git read objects from these directories, besides its own.
func (c command) withAlternates(dirs ...string) command {
	quoted := make([]string, len(dirs))
	for i, dir := range dirs {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir) + `"`
	}
	return c.env("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":"))
}

// writingToBackup makes git write objects to the backup. The objects are always loose, so that they can be
// hard-linked.
func (c command) writingToBackup() command {
	return c.env("GIT_OBJECT_DIRECTORY=" + c.backup.dir()).withAlternates(c.backup.userObjects()).set("core.bigFileThreshold=1024g")
}

// recordCommit adds a commit that Symphony has just made to the backup's manifests.
func (c command) recordCommit(ctx context.Context, commit change.Commit) error {
	out, err := c.env("GIT_INDEX_FILE=").output(ctx, "diff-tree", "-r", "-t", "--root", "--always", "--no-renames", "--no-abbrev",
		"--diff-merges=first-parent", "--raw", "--format=%T %P", string(commit), "--")
	if err != nil {
		return err
	}
	header, changes, _ := strings.Cut(out, "\n")
	tree, parents, _ := strings.Cut(header, " ")
	c.trees.put(string(commit), tree)
	ids := []string{string(commit), tree}
	for line := range strings.Lines(changes) {
		if fields := strings.Fields(line); len(fields) > 3 {
			ids = append(ids, fields[3])
		}
	}
	return c.backup.record(commit, strings.Fields(parents), ids)
}

// record links the objects that a commit adds to its parents, and writes its
// manifest: a line with the parents, then a line with the objects.
func (b backup) record(commit change.Commit, parents, ids []string) error {
	b.expireDaily()
	// Git does not write an object that the user already has, so such an object is linked into the backup. An
	// object that is loose in neither place is in the user's own packs.
	ids = slices.DeleteFunc(ids, func(id string) bool {
		if hasLoose(b.dir(), id) {
			_ = b.link(b.dir(), b.userObjects(), id) // If this fails, protectFromGC adds the object in a pack.
			return false
		}
		return !hasLoose(b.userObjects(), id) || b.link(b.userObjects(), b.dir(), id) != nil
	})
	path := b.manifest(string(commit))
	if err := b.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	temp := path + "." + rand.Text()
	if err := os.WriteFile(temp, []byte(strings.Join(parents, " ")+"\n"+strings.Join(ids, " ")), 0o666); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func (b backup) link(from, to, id string) error {
	if err := b.mkdir(filepath.Dir(loosePath(to, id))); err != nil {
		return err
	}
	return os.Link(loosePath(from, id), loosePath(to, id))
}

// hasLoose reports whether an object directory has an object as a loose file.
func hasLoose(objects, id string) bool {
	_, err := os.Stat(loosePath(objects, id))
	return err == nil
}

// unreferenced returns the commits, among tips and their ancestors, that no permanent ref has reached yet,
// and the objects that those commits add.
func (b backup) unreferenced(tips []string) (commits, ids []string) {
	seen := map[string]bool{}
	for queue := slices.Clone(tips); len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if seen[c] || !fullID.MatchString(c) {
			continue
		}
		seen[c] = true
		if text, err := os.ReadFile(b.manifest(c)); err == nil {
			parents, objects, _ := strings.Cut(string(text), "\n")
			commits, ids, queue = append(commits, c), append(ids, strings.Fields(objects)...), append(queue, strings.Fields(parents)...)
		}
	}
	return commits, ids
}

// atRisk reports whether the user's repository lacks a link to one of the objects, or a running gc may delete one.
func (b backup) atRisk(ids []string) bool {
	collecting := time.Since(modTime(filepath.Join(b.gitDir, "gc.pid"))) < maxGCDuration
	return slices.ContainsFunc(ids, func(id string) bool { return collecting || !hasLoose(b.userObjects(), id) })
}

// protectFromGC calls set, which must point the refs at their commits. It makes sure that the user's
// repository ends up with every object of those commits.
func (c command) protectFromGC(ctx context.Context, refs map[string]change.Commit, set func() error) error {
	var tips, permanent []string
	for name, commit := range refs {
		if tips = append(tips, string(commit)); !strings.HasPrefix(name, pinPrefix) {
			permanent = append(permanent, string(commit))
		}
	}
	_, ids := c.backup.unreferenced(tips)
	if c.backup.atRisk(ids) {
		if err := c.withPack(ctx, ids, set); err != nil {
			return err
		}
	} else if err := set(); err != nil {
		return err
	} else if c.backup.atRisk(ids) { // A gc has started meanwhile, and may not have seen the refs.
		if err := c.withPack(context.WithoutCancel(ctx), ids, func() error { return nil }); err != nil {
			return err
		}
	}
	held, _ := c.backup.unreferenced(permanent)
	for _, commit := range held {
		_ = os.Remove(c.backup.manifest(commit)) // A manifest that stays only causes extra work later.
	}
	return nil
}

// withPack adds objects to the user's repository as a pack. Until set returns, a .keep file stops gc from deleting it.
func (c command) withPack(ctx context.Context, ids []string, set func() error) error {
	// The name is new each time, because a running gc may be about to delete an earlier pack of the same objects.
	staged := filepath.Join(c.backup.dir(), "symphony-"+rand.Text())
	packs := filepath.Join(c.backup.userObjects(), "pack")
	git := c.writingToBackup().set("pack.writeReverseIndex=false", "pack.packSizeLimit=0").input(strings.Join(ids, "\n") + "\n")
	sum, err := git.line(ctx, "pack-objects", "--quiet", "--window=0", staged)
	if err != nil {
		return fmt.Errorf("protect new objects from git gc: %w", err)
	}
	staged += "-" + sum
	pack := filepath.Join(packs, filepath.Base(staged))
	defer os.Remove(pack + ".keep")
	if err := errors.Join(c.backup.mkdir(packs), os.WriteFile(pack+".keep", []byte("Symphony is setting a ref\n"), 0o666),
		os.Rename(staged+".pack", pack+".pack"), os.Rename(staged+".idx", pack+".idx")); err != nil {
		return fmt.Errorf("protect new objects from git gc: %w", err)
	}
	return set()
}

// DropBackup removes Symphony's second copy of the objects that it wrote, so that git gc can free their
// space. Objects from the last hour stay, because a run may still be using them.
func (r *Repo) DropBackup() { r.git.backup.expire(time.Hour) }

func (b backup) expireDaily() {
	if marker := filepath.Join(b.dir(), "expired"); time.Since(modTime(marker)) > 24*time.Hour {
		b.expire(backupLifetime)
		_ = os.WriteFile(marker, []byte("Old files were last removed at this file's modification time.\n"), 0o666)
	}
}

// expire removes the files that are older than age. It ignores errors, because a file that stays only takes
// up space.
func (b backup) expire(age time.Duration) {
	_ = filepath.WalkDir(b.dir(), func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && time.Since(modTime(path)) > age {
			_ = os.Remove(path)
		}
		return nil
	})
}
