package tooltest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestOnlyAWorkingProgramOfAKnownVersionIsUsable(t *testing.T) {
	const server = "echo 'postgres (PostgreSQL) 18.1'"
	for _, c := range []struct {
		what, name string
		programs   map[string]string
		want       string
	}{
		{"the oldest version", "tmux", map[string]string{"tmux": "echo tmux 3.3a"}, "<nil>"},
		{"a later minor version", "tmux", map[string]string{"tmux": "echo tmux 3.10"}, "<nil>"},
		{"too old", "tmux", map[string]string{"tmux": "echo tmux 3.2a"}, "its version is 3.2, and the tests need 3.3 or later"},
		{"too new", "tmux", map[string]string{"tmux": "echo tmux 4.0"}, "none later than 3.x"},
		{"no version", "tmux", map[string]string{"tmux": "echo tmux master"}, "prints no version"},
		{"missing", "no-such-program", nil, "not found"},
		{"a shim that needs the user's HOME", "tmux", map[string]string{"tmux": `cat "$HOME/version"`}, "fails under a new HOME"},
		{"a shim that needs a variable", "tmux", map[string]string{"tmux": `cat "$MANAGER/version"`}, "fails under a new HOME"},
		{"a shim that looks beside itself", "tmux", map[string]string{"tmux": `cat "${0%/*}/version"`}, "fails under a new HOME"},
		{"on an old runtime", "pnpm", map[string]string{"pnpm": "echo 12.30.1", "node": "echo v18.0.0"}, "node: its version is 18.0.0"},
		{"a matching client", "psql", map[string]string{"postgres": server, "initdb": server, "psql": "echo psql 18.0"}, "<nil>"},
		{"an older client", "psql", map[string]string{"postgres": server, "initdb": server, "psql": "echo psql 15.1"}, "does not match"},
		{"only a client", "psql", map[string]string{"postgres": "exit 127", "psql": "echo psql 18.0"}, "postgres: "},
	} {
		t.Run(c.what, func(t *testing.T) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, "version"), "3.3")
			for name, text := range c.programs {
				write(t, filepath.Join(dir, name), "#!/bin/sh\n"+text)
			}
			t.Setenv("HOME", dir)
			t.Setenv("MANAGER", dir)
			t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
			if got := fmt.Sprint(check(c.name)); !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

// recorder is a test that reports how it ended.
type recorder struct {
	testing.TB
	ending chan string
}

func (r recorder) Skip(...any)  { r.ending <- "skipped"; runtime.Goexit() }
func (r recorder) Fatal(...any) { r.ending <- "failed"; runtime.Goexit() }

func TestAMissingProgramFailsOnlyInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		r := recorder{t, make(chan string)}
		go func() {
			Need(r, "sh", "no-such-program")
			r.ending <- "went on"
		}()
		if got := <-r.ending; got != want {
			t.Errorf("with CI=%q the test %s, want %s", ci, got, want)
		}
	}
}
