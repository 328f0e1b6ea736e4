package proc

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrNotFound means that a command's program is not installed.
var ErrNotFound = errors.New("program not found")

// systemPath is used if the environment has no PATH.
const systemPath = "/usr/bin:/bin"

// LookPath finds a program on the PATH of env. It skips relative entries, because a repository could
// otherwise supply its own git.
func LookPath(name string, env []string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, executable(name)
	}
	dirs, ok := LookupEnv("PATH", env)
	if !ok {
		dirs = systemPath
	}
	for dir := range strings.SplitSeq(dirs, ":") {
		if file := path.Join(dir, name); path.IsAbs(dir) && executable(file) {
			return file, true
		}
	}
	return "", false
}

func executable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && unix.Access(file, unix.X_OK) == nil
}

func absolute(dir string) (string, error) {
	if path.IsAbs(dir) {
		return dir, nil
	}
	here, err := os.Getwd()
	return path.Join(here, dir), err
}

// program returns the absolute path of the file that c runs.
func (c Command) program() (string, error) {
	if len(c.Args) == 0 {
		return "", errors.New("run a command: no program is named")
	}
	// The kernel reports a missing folder as if the program were missing.
	dir, err := absolute(c.Dir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return "", c.wrap(err)
	}
	name := c.Args[0]
	if strings.Contains(name, "/") && !path.IsAbs(name) {
		name = path.Join(dir, name)
	}
	file, ok := LookPath(name, c.Env)
	if !ok {
		return "", c.wrap(ErrNotFound)
	}
	return file, nil
}

func (c Command) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("run %q: %w", c.Args[0], err)
}
