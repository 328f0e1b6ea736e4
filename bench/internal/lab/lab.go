// Package lab gives benchmarks a scratch repository, and an environment in which
// nothing can find the user's settings, keys or coding agents.
package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// tools are all that a lab's PATH holds, where the machine has them.
var tools = strings.Fields("git sh awk bash cat date df env flock grep make mkdir sed sleep uname which")

// Lab is a scratch folder. Commands run in its repository, which is at first
// an empty folder, and know the lab's own as $LAB.
type Lab struct {
	dir, symphony string
}

// New makes a lab for the Symphony binary at an absolute path.
func New(symphony string) (*Lab, error) {
	dir, err := os.MkdirTemp("", "symphony-bench-")
	if err != nil {
		return nil, err
	}
	l := &Lab{dir: dir, symphony: symphony}
	for _, folder := range []string{"repo", "bin"} {
		if err := os.Mkdir(l.Path(folder), 0o755); err != nil {
			return nil, err
		}
	}
	for _, name := range tools {
		if path, err := exec.LookPath(name); err == nil {
			if err := os.Symlink(path, l.Path("bin", name)); err != nil {
				return nil, err
			}
		}
	}
	return l, l.Write("home/.gitconfig", "[user]\nname = Bench\nemail = bench@localhost\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n")
}

// Close removes the lab, unless *err says that it holds something to look at.
func (l *Lab) Close(err *error) {
	if *err != nil {
		*err = fmt.Errorf("%w\nits files are kept in %s", *err, l.dir)
		return
	}
	*err = os.RemoveAll(l.dir)
}

// Path returns the absolute path of a name in the lab.
func (l *Lab) Path(name ...string) string { return filepath.Join(l.dir, filepath.Join(name...)) }

// Write makes a file and the folders above it. A script is made executable.
func (l *Lab) Write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(l.Path(name)), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	return os.WriteFile(l.Path(name), []byte(content), mode)
}

// Command prepares a program, which inherits no variable.
func (l *Lab) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = l.Path("repo")
	cmd.Env = []string{
		"LAB=" + l.dir, "HOME=" + l.Path("home"), "PATH=" + l.Path("bin"), "GIT_CONFIG_NOSYSTEM=1",
		// Should anything look for a model after all, it finds none to pay for.
		"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=http://127.0.0.1:9",
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Git runs git, and returns its output without the final newline.
func (l *Lab) Git(ctx context.Context, args ...string) (string, error) {
	out, err := Output(l.Command(ctx, "git", args...))
	return strings.TrimSuffix(out, "\n"), err
}

// Output runs a command. If that fails, the error quotes its last words.
func Output(cmd *exec.Cmd) (string, error) {
	var out, complaint bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &complaint
	if err := cmd.Run(); err != nil {
		return out.String(), Failure(cmd, err, complaint.Bytes())
	}
	return out.String(), nil
}

// Failure describes a command that failed, with the end of what it said.
func Failure(cmd *exec.Cmd, err error, said []byte) error {
	const most = 2000
	return fmt.Errorf("`%.200s`: %w\n%s", cmd, err, bytes.TrimSpace(said[max(len(said)-most, 0):]))
}
