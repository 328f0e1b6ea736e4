package credentials

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// loginFile is a [loginStore] in the file at this path.
type loginFile string

func (f loginFile) load() ([]byte, error) { return os.ReadFile(string(f)) }

func (f loginFile) store(data []byte) error {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return err
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return writeAtomically(folder, filepath.Base(path), data)
}

const (
	backupSuffix = ".before-symphony"
	backupTTL    = 7 * 24 * time.Hour
)

// backUp writes a new file each time, because the next turn may replace one fake login with another. If the
// login file is a link, the backup goes beside the link: the target may be in a repository.
func (f loginFile) backUp(data []byte) error {
	for _, path := range f.backups() {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > backupTTL {
			_ = os.Remove(path) // The next backup tries again.
		}
	}
	return os.WriteFile(string(f)+backupSuffix+time.Now().UTC().Format("-20060102-150405.000000"), data, 0o600)
}

func (f loginFile) backups() []string {
	return filesIn(filepath.Dir(string(f)), filepath.Base(string(f))+backupSuffix)
}

// lockLogins takes a lock that keeps turns, in any Symphony process, from changing a login file at the same
// time.
func lockLogins(v loginStore) (unlock func(), err error) {
	path, ok := v.(loginFile)
	if !ok {
		return func() {}, nil
	}
	folder, err := os.Open(filepath.Dir(string(path)))
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // Some network file systems cannot lock a folder.
	return func() { folder.Close() }, nil
}

// writeAtomically replaces a file by writing a temporary file and renaming it.
func writeAtomically(folder *os.Root, name string, data []byte) error {
	draft := name + "." + rand.Text()
	defer func() { _ = folder.Remove(draft) }()
	if err := folder.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return folder.Rename(draft, name)
}
