package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/cli/demo"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// browserCommand returns the command line that runs one file of testdata/browser. Its
// npm packages are those whose programs are on the PATH, as .ci/run leaves it.
func browserCommand(t testing.TB, script string) []string {
	tooltest.Need(t, "node", "chromium")
	var modules []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "..", "puppeteer-core")); err == nil {
			modules = append(modules, filepath.Dir(dir))
		}
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil || modules == nil {
		tooltest.Unavailable(t, "chromium or puppeteer-core is not installed: see .ci/install-tools")
	}
	path, err := filepath.Abs(filepath.Join("..", "..", "testdata", "browser", script))
	if err != nil {
		t.Fatal(err)
	}
	return []string{"NODE_PATH=" + modules[0], "CHROMIUM=" + chromium, "node", path}
}

// TestDashboardScenarios runs the browser tests that make small repositories of their own.
func TestDashboardScenarios(t *testing.T) {
	slow(t)
	for _, name := range []string{"answers", "reading", "review"} {
		t.Run(name, func(t *testing.T) {
			command := browserCommand(t, name+".mjs")
			if u := newUser(t); u != nil {
				t.Log(u.exits(0, command...))
			}
		})
	}
}

// TestDashboard drives real Chromium against the binary, in the demo's repository.
func TestDashboard(t *testing.T) {
	slow(t)
	command := browserCommand(t, "dashboard.mjs")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	if u == nil {
		return
	}
	u.env = demo.Environ(append(u.env, "GOCACHE="+strings.TrimSpace(string(goCache))))
	_, err = demo.Create(t.Context(), u.repo, u.env)
	u.check(err)
	t.Log(u.exits(0, command...))
}
