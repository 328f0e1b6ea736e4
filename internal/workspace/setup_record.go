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

// setupRecord is the record of what setup has done in a workspace. A step stands only
// while those before it do, since it may have read what they made.
type setupRecord struct {
	Steps []stepRecord
	// Paths has every file and folder that the steps made, by the hash of its
	// path: a node_modules can hold hundreds of thousands.
	Paths map[uint64]pathRecord
	// Outside is how many files the steps left in folders such as the private /tmp.
	Outside int
}

// stepRecord is a step that has been run.
type stepRecord struct {
	// Key sums up what went into the step. It is "" if the step is to run again
	// regardless: it failed, or it changed tracked files, which Checkout undoes.
	Key string
	// Since is the earliest step whose files it changed, or else itself.
	Since int
	// Used is what it was seen to depend on, and UsedSum sums up how that was.
	Used    stepReads
	UsedSum string
}

// upToDate reports whether a step would do the same again, given its key and the files now.
func (r stepRecord) upToDate(key string, l layout) bool {
	return r.Key == key && r.UsedSum == l.readsDigest(r.Used)
}

// pathRecord says which step made a path, and how setup left it.
type pathRecord struct {
	Step  int
	Stamp uint64
}

func (m setupRecord) has(path string) bool {
	_, ok := m.Paths[hash(path)]
	return ok
}

// countValid returns how many steps still stand, given how many of each one's
// paths are intact.
func (m setupRecord) countValid(intact []int) int {
	want := make([]int, len(m.Steps))
	for _, mark := range m.Paths {
		want[mark.Step]++
	}
	for i, step := range m.Steps {
		if step.Key == "" || intact[i] != want[i] {
			return i
		}
	}
	return len(m.Steps)
}

// forget drops the steps from n on, and those whose files they changed.
func (m *setupRecord) forget(n int) {
	for i := len(m.Steps) - 1; i >= n; i-- {
		n = min(n, m.Steps[i].Since)
	}
	m.Steps = m.Steps[:n]
	maps.DeleteFunc(m.Paths, func(_ uint64, mark pathRecord) bool { return mark.Step >= n })
}

// add records a step, given the stamps of all untracked paths after it.
func (m *setupRecord) add(step stepRecord, stamps map[uint64]uint64) {
	this := len(m.Steps)
	step.Since = this
	paths := make(map[uint64]pathRecord, len(stamps))
	for path, stamp := range stamps {
		paths[path] = pathRecord{this, stamp}
	}
	for path, old := range m.Paths {
		stamp, there := stamps[path]
		if there {
			paths[path] = pathRecord{old.Step, stamp}
		}
		if !there || stamp != old.Stamp {
			step.Since = min(step.Since, old.Step)
		}
	}
	m.Steps, m.Paths = append(m.Steps, step), paths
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

// recordStep takes all that is new in the files for the work of a step that began at the given moment.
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

// stampOf changes when a file does. A folder's stamp leaves out what it holds.
func stampOf(info fs.FileInfo, purpose Purpose) uint64 {
	if info.IsDir() {
		return uint64(info.Mode())
	}
	stat := info.Sys().(*syscall.Stat_t)
	var changed int64
	// pnpm and uv link files from a store, and each further link counts as a change.
	// Gates have a store of their own, and only this time shows an edit that keeps the size and the date.
	if stat.Nlink == 1 || purpose == ForGates || purpose == ForSecrets {
		changed = changeTime(stat)
	}
	return hash(fmt.Sprintln(uint32(info.Mode()), info.Size(), info.ModTime().UnixNano(), stat.Ino, changed))
}

// awaitTick returns once the file system's coarse clock has moved on from when
// path was written. Any edit after that changes a stamp.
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
