package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// The names in a workspace's root.
const (
	filesName = "files"
	gitName   = "git"
	madeName  = "made"
	claimName = "claim"
)

// Workspace is a folder that one holder has to itself until Release. Snapshot,
// Save, Modified and Stranded may be called from several goroutines at once.
type Workspace struct {
	// Number tells it from the others of its pool.
	Number int
	// Dir holds the files.
	Dir string
	// Temp is outside Dir, and lasts from Acquire to Release.
	Temp string
	// Sandbox, if its holder sets one, confines setup and all other commands.
	Sandbox proc.Sandbox

	pool  *Pool
	root  string
	locks []*os.File
	port  int

	stage    stage
	head     run.Commit
	baseline baseline
	layout   layout
	made     made

	mu       sync.Mutex
	claim    *claim
	stranded []string
}

// stage is how far a workspace has come.
type stage int

const (
	unfilled stage = iota
	checkedOut
	inUse
)

// baseline is how Checkout and Prepare left the files, apart from what setup
// made. Whatever differs from it is the holder's work.
type baseline struct {
	Files run.Commit
	// Uninitialised are the submodules that were left empty.
	Uninitialised []string
	// Caches were kept from earlier holders.
	Caches []string
	// Edited has the content sum of each tracked file that setup changed.
	Edited map[string]string
}

// tempOf is not under Symphony's home, since a socket's path has room for only
// 104 bytes, and Chromium, for one, puts a socket 45 bytes deep in TMPDIR.
func tempOf(root string) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("symphony-%.10s", digest(root)))
}

// furnish readies a workspace that holds no unsaved work for a new holder.
func (w *Workspace) furnish() error {
	if err := makeFolder(w.root); err != nil {
		return err
	}
	if err := makeFolder(w.Dir); err != nil {
		return err
	}
	if err := discard(w.Temp); err != nil {
		return err
	}
	if err := os.Mkdir(w.Temp, 0o700); err != nil {
		return err
	}
	port, held, err := reservePorts(filepath.Join(w.pool.home, "ports"), w.root)
	if err != nil {
		return err
	}
	w.port, w.locks, w.stage, w.stranded = port, append(w.locks, held), unfilled, nil
	if w.made, err = loadMade(w.root); err != nil {
		w.made = made{} // so the next checkout keeps nothing
	}
	return nil
}

// Place returns where to run commands in the workspace, in its Sandbox. To env it adds
// TMPDIR, PORT, and SYMPHONY_PORTS, the range that begins at PORT, written as FIRST-LAST.
func (w *Workspace) Place(env []string) proc.Place {
	return proc.Place{Dir: w.Dir, Env: env, Hold: slices.Clone(w.locks), Sandbox: w.Sandbox, Reach: proc.Reach{Write: []string{w.Dir, w.Temp}}}.With(
		"PWD="+w.Dir,
		"TMPDIR="+w.Temp,
		"PORT="+strconv.Itoa(w.port),
		fmt.Sprintf("SYMPHONY_PORTS=%d-%d", w.port, w.port+portsEach-1),
		// With .git deleted, git would otherwise find a repository that holds Symphony's home.
		"GIT_CEILING_DIRECTORIES="+w.root,
	)
}

// Notices returns what a person should know about the last Checkout.
func (w *Workspace) Notices() []string {
	var notices []string
	for _, path := range w.baseline.Uninitialised {
		notices = append(notices, fmt.Sprintf("the submodule %q is not initialised in your checkout, "+
			"so it is empty in workspaces too; to fill it, run `git submodule update --init --recursive`", path))
	}
	return notices
}

// Release gives the workspace back, once every command in it has ended. If it is
// still tracked, it is saved before anyone uses it again. Repeating is harmless.
func (w *Workspace) Release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.locks != nil {
		_ = remove(w.Temp) // Acquire deals with what is left.
	}
	// The ports go first, so that the next holder can have the same.
	for _, held := range slices.Backward(w.locks) {
		unlock(held)
	}
	w.locks, w.stage, w.claim = nil, unfilled, nil
}

// abs returns where a path of the repository is on disk.
func (w *Workspace) abs(path string) string { return filepath.Join(w.Dir, path) }
