// Package scratch makes temporary folders that do not pile up when Symphony is
// killed. Each is locked for as long as its process lives, so the next
// process can tell which are left over.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	prefix = "symphony-tmp-"
	// draft is a folder's prefix until it is locked.
	draft = "symphony-new-"
)

// Folder is a temporary folder that only this user can enter.
type Folder struct {
	// Path is short enough to hold a socket.
	Path string
	lock *os.File
}

var sweepOnce = sync.OnceFunc(Sweep)

// New makes a folder. The first call in a process also removes the folders that dead processes left.
func New() (Folder, error) {
	sweepOnce()
	path, err := os.MkdirTemp(parent(), draft)
	if err != nil {
		return Folder{}, err
	}
	f := Folder{Path: filepath.Join(parent(), prefix+strings.TrimPrefix(filepath.Base(path), draft))}
	if f.lock, err = lock(path); err == nil {
		err = os.Rename(path, f.Path)
	}
	if err != nil {
		f.lock.Close()
		return Folder{}, errors.Join(err, os.Remove(path))
	}
	return f, nil
}

// Remove removes the folder, or leaves it to the next sweep. Repeating is harmless.
func (f Folder) Remove() {
	_ = os.RemoveAll(f.Path)
	f.lock.Close()
}

// Sweep removes the folders that dead processes left, as far as it may.
func Sweep() {
	entries, _ := os.ReadDir(parent())
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), prefix) {
			continue
		}
		path := filepath.Join(parent(), e.Name())
		if held, err := lock(path); err == nil {
			Folder{path, held}.Remove()
		}
	}
}

// parent leaves room within the 104 bytes that a socket's path may have.
func parent() string {
	if dir := os.TempDir(); filepath.IsAbs(dir) && len(dir) <= 70 {
		return dir
	}
	return "/tmp"
}

func lock(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}
