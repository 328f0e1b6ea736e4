package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/change"
)

// The names in a workspace's root, beside the folder in which commands run.
const (
	identityName     = "identity"
	gitName          = "git"          // Symphony's own git directories and indexes
	setupRecordName  = "made"         // what set-up made, and from what
	claimName        = "claim"        // present while there may be work that is saved nowhere else
	cachesName       = "caches"       // the layers over the user's caches
	generalCacheName = "cache"        // stands in for ~/.cache where there are no layers
	cargoTargetName  = "cargo-target" // stands in for the user's CARGO_TARGET_DIR
	buildsName       = "builds"       // from what, and until when, build tools' results are valid
	privateTempName  = "tmp"          // stands in for /tmp
	scratchName      = "scratch"      // the sandbox's own files
	toolsName        = "tools"        // what leads tools from the user's checkout to the workspace
	clockName        = "clock"        // written to read the file system's time
)

// Workspace is a folder that one holder has to itself until Release. Snapshot,
// Save, Modified and Stranded may be called from several goroutines at once.
type Workspace struct {
	// Number tells it from the others of its pool.
	Number int
	// Dir holds the files.
	Dir string
	// Temp is outside Dir, and lasts from Acquire to Release.
	Temp    string
	Purpose Purpose

	pool  *Pool
	root  string
	locks []*os.File
	port  int
	// layered says that commands have overlays.
	layered bool
	// copiedVariables are the settings in the .env files that were copied from the user's checkout.
	copiedVariables []string

	state    state
	head     change.Commit
	baseline baseline
	layout   layout
	setup    setupRecord
	// caches are the build caches that the last checkout found in the tree.
	caches []string
	builds buildRecord
	// lostBuilds is what [Workspace.LostBuilds] reports.
	lostBuilds bool

	mu               sync.Mutex
	claim            *claim
	submoduleChanges []string
}

// state is how far a workspace has come.
type state int

const (
	notCheckedOut state = iota
	checkedOut
	preparing
	inUse
)

// baseline is how Checkout and Prepare left the files, apart from what setup
// made. Whatever differs from it is the holder's work.
type baseline struct {
	Files change.Commit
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

// initialize readies a workspace that holds no unsaved work for a new holder.
func (w *Workspace) initialize(ctx context.Context, purpose Purpose) error {
	if err := w.identify(purpose); err != nil {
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
	w.port, w.locks, w.state, w.submoduleChanges = port, append(w.locks, held), notCheckedOut, nil
	if w.setup, err = loadSetupRecord(w.root); err != nil {
		w.setup = setupRecord{} // so the next checkout keeps nothing
	}
	w.layered = w.canMount(ctx)
	return nil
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
	w.locks, w.state, w.claim = nil, notCheckedOut, nil
}

// inRoot returns the path of one of Symphony's own files in the workspace's root.
func (w *Workspace) inRoot(name string) string { return filepath.Join(w.root, name) }

// abs returns where a path of the repository is on disk.
func (w *Workspace) abs(path string) string { return filepath.Join(w.Dir, path) }
