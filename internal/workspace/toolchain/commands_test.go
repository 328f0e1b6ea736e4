package toolchain_test

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// The commands that are found pass on a sound repository, and leave no file in
// it but installed packages.
func TestFoundCommandsRun(t *testing.T) {
	for name, program := range map[string]string{"go-modules": "go", "go-work": "go", "npm-workspaces": "npm"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tooltest.Need(t, program)
			dir := t.TempDir()
			if err := os.CopyFS(dir, repository(load(t, name))); err != nil {
				t.Fatal(err)
			}
			before := listing(t, dir)
			found := toolchain.Find(os.DirFS(dir))
			for _, step := range found.Setup {
				runIn(t, dir, step.Run)
			}
			for _, gate := range found.Gates {
				runIn(t, dir, gate.Run)
			}
			if after := listing(t, dir); len(found.Gates) == 0 || !slices.Equal(before, after) {
				t.Errorf("%d gates turned %q into %q", len(found.Gates), before, after)
			}
		})
	}
}

func runIn(t *testing.T, dir, command string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOFLAGS=", "npm_config_offline=true", "npm_config_update_notifier=false")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", command, err, output)
	}
}

func listing(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == "node_modules" {
			return fs.SkipDir
		}
		names = append(names, name)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
