package acp_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/symphony/symphony/internal/agent/acp"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
)

// installed returns an environment whose PATH has just these scripts.
func installed(t *testing.T, scripts map[string]string) []string {
	bin := t.TempDir()
	for name, script := range scripts {
		write(t, filepath.Join(bin, name), "#!/bin/sh\nPATH=/usr/bin:/bin\n"+script)
	}
	return []string{"PATH=" + bin}
}

func TestFindGoesByPreference(t *testing.T) {
	if use, ok := acp.Find(installed(t, map[string]string{"opencode": "", "codex": "", "gemini": ""})); use != "codex" || !ok {
		t.Errorf("found %q", use)
	}
	none := installed(t, nil)
	if use, ok := acp.Find(none); ok {
		t.Errorf("found %q", use)
	}
	if _, err := acp.New(config.Agent{Use: "gemini"}, none, t.TempDir()); err == nil || !strings.Contains(err.Error(), "@google/gemini-cli") {
		t.Errorf("got %v", err)
	}
}

func TestPriced(t *testing.T) {
	for use, want := range map[string]bool{"claude": true, "opencode": true, "codex": false, "gemini": false, "": false} {
		if acp.Priced(config.Agent{Use: use}) != want || !acp.Priced(config.Agent{Use: use, Price: &config.Price{}}) {
			t.Errorf("wrong about %q", use)
		}
	}
}

func missingAdapter(t *testing.T, use string, environ []string, home string) *pinned.Missing {
	t.Helper()
	_, err := acp.New(config.Agent{Use: use}, environ, home)
	missing, ok := errors.AsType[*pinned.Missing](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	return missing
}

// fakeNPM fills the folder after --prefix.
const fakeNPM = `echo "$* $ANTHROPIC_API_KEY" >>"$0.log"; mkdir -p "$3" && cd "$3" || exit
mkdir -p node_modules/.bin; cp "$0" node_modules/.bin/claude-agent-acp; `

func TestAnAdapterIsInstalledOnceAndWhole(t *testing.T) {
	home := filepath.Join(t.TempDir(), "it's home")
	failing := installed(t, map[string]string{"claude": "", "npm": fakeNPM + "echo no network; exit 1"})
	missing := missingAdapter(t, "claude", failing, home)
	if missing == nil {
		t.Fatal("nothing is missing")
	}
	if err := missing.Install(t.Context(), installed(t, nil), nil); err == nil || !strings.Contains(err.Error(), "install Node.js") {
		t.Errorf("without npm: %v", err)
	}
	if err := missing.Install(t.Context(), failing, nil); err == nil || !strings.Contains(err.Error(), "no network") {
		t.Errorf("when npm fails: %v", err)
	}
	if missingAdapter(t, "claude", failing, home) == nil {
		t.Fatal("half an adapter was left")
	}

	environ := append(installed(t, map[string]string{"claude": "", "npm": fakeNPM}), "ANTHROPIC_API_KEY=secret")
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			if err := missing.Install(t.Context(), environ, nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	npm, _ := proc.LookPath("npm", environ)
	log, _ := os.ReadFile(npm + ".log")
	expectAll(t, "npm's arguments", string(log), "--ignore-scripts", missing.Name+"@"+missing.Version+" \n")
	if strings.Count(string(log), "\n") != 1 || missingAdapter(t, "claude", environ, home) != nil {
		t.Errorf("it was not installed exactly once:\n%s", log)
	}
}

func TestTheAdvisedCommandInstallsTheAdapter(t *testing.T) {
	home := filepath.Join(t.TempDir(), "it's home")
	environ := installed(t, map[string]string{"claude": "", "npm": fakeNPM})
	command := missingAdapter(t, "claude", environ, home).Command()
	exit, err := proc.Run(t.Context(), proc.Command{Place: proc.Place{Dir: t.TempDir(), Env: environ}, Args: []string{"/bin/sh", "-c", command}})
	if !exit.OK() || missingAdapter(t, "claude", environ, home) != nil {
		t.Errorf("%s: %v, %v", command, exit, err)
	}
}

func TestThePinnedAdaptersAreTheTestedOnes(t *testing.T) {
	script, err := os.ReadFile("../../../.ci/install-agents")
	if err != nil {
		t.Fatal(err)
	}
	for _, use := range []string{"claude", "codex"} {
		missing := missingAdapter(t, use, installed(t, map[string]string{use: ""}), t.TempDir())
		expectAll(t, ".ci/install-agents", string(script), missing.Name+"@"+missing.Version+" ")
	}
}
