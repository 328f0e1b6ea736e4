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

// made is the record of what setup has done in a workspace. A step stands only
// while those before it do, since it may have read what they made.
type made struct {
	Steps []ran
	// Paths has every file and folder that the steps made, by the hash of its
	// path: a node_modules can hold hundreds of thousands.
	Paths map[uint64]mark
	// Outside is how many files the steps left in folders such as the private /tmp.
	Outside int
}

// ran is a step that has been run.
type ran struct {
	// Key sums up what went into the step. It is "" if the step is to run again
	// regardless: it failed, or it changed tracked files, which Checkout undoes.
	Key string
	// Since is the earliest step whose files it changed, or else itself.
	Since int
	// Used is what it was seen to depend on, and UsedSum sums up how that was.
	Used    used
	UsedSum string
}

// stands reports whether a step would do the same again, given its key and the files now.
func (r ran) stands(key string, l layout) bool { return r.Key == key && r.UsedSum == l.sum(r.Used) }

// mark says which step made a path, and how setup left it.
type mark struct {
	Step  int
	Stamp uint64
}

func (m made) has(path string) bool {
	_, ok := m.Paths[hash(path)]
	return ok
}

// standing returns how many steps still stand, given how many of each one's
// paths are intact.
func (m made) standing(intact []int) int {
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
func (m *made) forget(n int) {
	for i := len(m.Steps) - 1; i >= n; i-- {
		n = min(n, m.Steps[i].Since)
	}
	m.Steps = m.Steps[:n]
	maps.DeleteFunc(m.Paths, func(_ uint64, mark mark) bool { return mark.Step >= n })
}

// add records a step, given the stamps of all untracked paths after it.
func (m *made) add(step ran, stamps map[uint64]uint64) {
	this := len(m.Steps)
	step.Since = this
	paths := make(map[uint64]mark, len(stamps))
	for path, stamp := range stamps {
		paths[path] = mark{this, stamp}
	}
	for path, old := range m.Paths {
		stamp, there := stamps[path]
		if there {
			paths[path] = mark{old.Step, stamp}
		}
		if !there || stamp != old.Stamp {
			step.Since = min(step.Since, old.Step)
		}
	}
	m.Steps, m.Paths = append(m.Steps, step), paths
}

func loadMade(root string) (made, error) {
	m, err := load[made](filepath.Join(root, madeName))
	if m == nil {
		return made{}, err
	}
	return *m, nil
}

func (w *Workspace) forgetSteps(n int) error {
	w.made.forget(n)
	// A step may have changed the caches in any way, and no record says which step did.
	if w.forGates() && holdsNewer(w.layer(setupLayer), 0) {
		w.made.forget(0)
		if err := removeSince(0, w.layer(setupLayer)); err != nil {
			return err
		}
	}
	return store(filepath.Join(w.root, madeName), w.made)
}

// record takes all that is new in the files for the work of a step that began at the given moment.
func (w *Workspace) record(ctx context.Context, step ran, began FileTime) error {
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
	w.made.add(step, stamps)
	w.made.Outside = w.countOutside()
	name := filepath.Join(w.root, madeName)
	if err := store(name, w.made); err != nil {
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
