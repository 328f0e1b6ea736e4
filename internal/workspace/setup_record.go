package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// setupRecord records what setup has done in a workspace. A step is valid only while all earlier steps are,
// since it may have read their output.
type setupRecord struct {
	Steps []stepRecord
	// Paths has every file and folder that the steps made. The key is a hash of the path, because a
	// node_modules can have hundreds of thousands of files.
	Paths map[uint64]pathRecord
	// Outside is how many files the steps left in folders such as the private /tmp.
	Outside int
}

// stepRecord describes a step that has run.
type stepRecord struct {
	// Key is a digest of the step's inputs. It is "" if the step must run again in any case, as when it
	// failed, or changed tracked files that Checkout resets.
	Key string
	// Since is the index of the earliest step whose files this step changed, or else its own index.
	Since int
	// Used is what the step was seen to read. UsedSum is a digest of those files as they were then.
	Used    stepReads
	UsedSum string
}

// upToDate reports whether running the step again would have the same result, given its current key and
// files.
func (r stepRecord) upToDate(key string, l layout) bool {
	return r.Key == key && r.UsedSum == l.readsDigest(r.Used)
}

// pathRecord has the index of the step that made a path, and the path's stamp after setup.
type pathRecord struct {
	Step  int
	Stamp uint64
}

func (r setupRecord) has(path string) bool {
	_, ok := r.Paths[hash(path)]
	return ok
}

// countValid returns how many steps, from the first, are still valid. intact has the number of unchanged
// paths for each step.
func (r setupRecord) countValid(intact []int) int {
	want := make([]int, len(r.Steps))
	for _, p := range r.Paths {
		want[p.Step]++
	}
	for i, step := range r.Steps {
		if step.Key == "" || intact[i] != want[i] {
			return i
		}
	}
	return len(r.Steps)
}

// forget drops the steps from index n on, and the earlier steps whose files they changed.
func (r *setupRecord) forget(n int) {
	for i := len(r.Steps) - 1; i >= n; i-- {
		n = min(n, r.Steps[i].Since)
	}
	r.Steps = r.Steps[:n]
	maps.DeleteFunc(r.Paths, func(_ uint64, p pathRecord) bool { return p.Step >= n })
}

// add records a step. stamps has the stamp of every untracked path after the step.
func (r *setupRecord) add(step stepRecord, stamps map[uint64]uint64) {
	this := len(r.Steps)
	step.Since = this
	paths := make(map[uint64]pathRecord, len(stamps))
	for path, stamp := range stamps {
		paths[path] = pathRecord{this, stamp}
	}
	for path, old := range r.Paths {
		stamp, there := stamps[path]
		if there {
			paths[path] = pathRecord{old.Step, stamp}
		}
		if !there || stamp != old.Stamp {
			step.Since = min(step.Since, old.Step)
		}
	}
	r.Steps, r.Paths = append(r.Steps, step), paths
}

func loadSetupRecord(root string) (setupRecord, error) {
	m, err := load[setupRecord](filepath.Join(root, setupRecordName))
	if m == nil {
		return setupRecord{}, err
	}
	return *m, nil
}

func (w *Workspace) forgetSteps(n int) error {
	w.setup.forget(n)
	// A step may have changed the caches in any way, and no record says which step did.
	if w.forGates() && changedSince(w.layer(setupLayer), 0) {
		w.setup.forget(0)
		if err := removeSince(0, w.layer(setupLayer)); err != nil {
			return err
		}
	}
	return store(filepath.Join(w.root, setupRecordName), w.setup)
}

// recordStep records a step that started at the time began. Every new untracked file counts as the step's
// output.
func (w *Workspace) recordStep(ctx context.Context, step stepRecord, began FileTime) error {
	edited, err := w.edits(ctx)
	if err != nil {
		return err
	}
	if !maps.Equal(edited, w.baseline.Edited) {
		step.Key, w.baseline.Edited = "", edited
	}
	stamps := map[uint64]uint64{}
	err = walk(w.Dir, func(name string, e fs.DirEntry) error {
		if w.layout.tracked[name] != untracked {
			return nil
		}
		if w.layout.isGitDir(name) || slices.Contains(w.baseline.Caches, name) {
			return skip(e)
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		if stamps[hash(name)] = stampOf(info, w.Purpose); w.layout.isCache(name) {
			if !slices.Contains(w.caches, name) {
				w.caches = append(w.caches, name)
			}
			return skip(e)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Each checkout for gates removes the programs that Cargo has built, so a step that builds them runs each time.
	if w.forGates() && w.CargoBuilt(began) {
		step.Key = ""
	}
	w.setup.add(step, stamps)
	w.setup.Outside = w.countOutside()
	name := filepath.Join(w.root, setupRecordName)
	if err := store(name, w.setup); err != nil {
		return err
	}
	return awaitTick(name)
}

// stampOf returns a number that changes when a file changes. A folder's stamp ignores the folder's content.
func stampOf(info fs.FileInfo, purpose Purpose) uint64 {
	if info.IsDir() {
		return uint64(info.Mode())
	}
	stat := info.Sys().(*syscall.Stat_t)
	var changed int64
	// pnpm and uv hard-link files from a store, and each new link updates the change time. So agents ignore
	// that time for linked files. Gates use it: they have their own store, and only the change time shows an
	// edit that keeps the size and the modification time.
	if stat.Nlink == 1 || purpose.cleanedForGates() {
		changed = changeTime(stat)
	}
	return hash(fmt.Sprintln(uint32(info.Mode()), info.Size(), info.ModTime().UnixNano(), stat.Ino, changed))
}

// awaitTick touches path until the file system's coarse clock advances. Any later edit then changes a stamp.
func awaitTick(path string) error {
	for first := int64(0); ; time.Sleep(time.Millisecond) {
		if err := os.Chtimes(path, time.Now(), time.Now()); err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if now := changeTime(info.Sys().(*syscall.Stat_t)); first == 0 {
			first = max(now, 1)
		} else if now != first {
			return nil
		}
	}
}
