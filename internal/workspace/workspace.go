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

// These are the names of Symphony's files in a workspace's root. The folder in which commands run is beside
// them.
const (
	identityName     = "identity"
	gitName          = "git"          // Symphony's own git directories and indexes
	setupRecordName  = "made"         // the setupRecord
	claimName        = "claim"        // present while there may be work that is saved nowhere else
	cachesName       = "caches"       // the layers over the user's caches
	generalCacheName = "cache"        // replaces ~/.cache where there are no layers
	cargoTargetName  = "cargo-target" // replaces the user's CARGO_TARGET_DIR
	buildsName       = "builds"       // the buildRecord
	privateTempName  = "tmp"          // replaces /tmp
	scratchName      = "scratch"      // the sandbox's own files
	toolsName        = "tools"        // links and files that redirect tools to the workspace
	clockName        = "clock"        // written to read the file system's time
)

// Workspace is a folder that one holder has to itself until Release. Snapshot, LiveSnapshot, Save, Modified
// and SubmoduleChanges may be called from several goroutines at once.
type Workspace struct {
	// Number identifies the workspace within its pool.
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
	// layered is set if commands see the user's caches through overlays.
	layered bool
	// copiedVariables are the settings in the .env files that were copied from the user's checkout.
	copiedVariables []string

	state    state
	head     change.Commit
	baseline baseline
	layout   layout
	setup    setupRecord
	// caches are the build caches that the last checkout found in Dir.
	caches []string
	builds buildRecord
	// lostBuilds is what [Workspace.LostBuilds] reports.
	lostBuilds bool

	mu               sync.Mutex
	claim            *claim
	submoduleChanges []string
}

// state is how far a workspace is in the sequence of Checkout, Prepare and use.
type state int

const (
	notCheckedOut state = iota
	checkedOut
	preparing
	inUse
)

// baseline describes the files after Checkout and Prepare, apart from what setup made. Every difference from
// the baseline is the holder's work.
type baseline struct {
	Files change.Commit
	// Uninitialised are the submodules that were left empty.
	Uninitialised []string
	// Caches are the build caches that were kept from earlier holders.
	Caches []string
	// Edited has the content sum of each tracked file that setup changed.
	Edited map[string]string
}

// tempOf returns the TMPDIR of the workspace at root. It is not under Symphony's home, because a socket's
// path is limited to 104 bytes, and Chromium's socket adds 45 bytes to TMPDIR.
func tempOf(root string) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("symphony-%.10s", Digest(root)))
}

// initialize gives a new holder an empty temporary folder and a range of ports. The workspace must have no
// unsaved work.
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
		w.setup = setupRecord{} // The next checkout then keeps nothing from setup.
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

// Release returns the workspace to the pool. Call it after every command in the workspace has ended. If the
// workspace is still tracked, it is saved before its next use. Calling Release again is harmless.
func (w *Workspace) Release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.locks != nil {
		_ = remove(w.Temp) // Acquire removes anything that remains.
	}
	// Unlock the ports first, so that the next holder can get the same range.
	for _, held := range slices.Backward(w.locks) {
		unlock(held)
	}
	w.locks, w.state, w.claim = nil, notCheckedOut, nil
}

// inRoot returns the path of one of Symphony's own files in the workspace's root.
func (w *Workspace) inRoot(name string) string { return filepath.Join(w.root, name) }

// abs turns a path relative to the repository into an absolute path in the workspace.
func (w *Workspace) abs(path string) string { return filepath.Join(w.Dir, path) }
