package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
)

func TestCoverHoldsAllButTheExceptions(t *testing.T) {
	root := existing([]string{t.TempDir()})[0]
	var all, leaves []string
	for _, name := range []string{"a", "a/a", "a/ab", "ab", "ab/a"} {
		all, leaves = append(all, filepath.Join(root, name), filepath.Join(root, name, "file")), append(leaves, filepath.Join(root, name, "file"))
		if err := os.Mkdir(filepath.Join(root, name), 0o700); err != nil || os.WriteFile(leaves[len(leaves)-1], nil, 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	if err := os.Symlink("a", filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		except := rapid.SliceOfN(rapid.SampledFrom(all), 0, 3).Draw(t, "except")
		for _, leaf := range leaves {
			if paths := cover(root, except); proc.Within(leaf, paths...) == proc.Within(leaf, except...) {
				t.Fatalf("%s, in %v", leaf, paths)
			}
		}
	})
}

func TestFollowAgreesWithTheSystem(t *testing.T) {
	root := existing([]string{t.TempDir()})[0]
	if err := os.MkdirAll(filepath.Join(root, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"deep": "a/b", "whole": root + "/deep", "a/up": "..", "loop": "loop", "broken": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	part := rapid.SampledFrom([]string{"a", "b", "deep", "whole", "up", "loop", "broken", "..", ".", ""})
	rapid.Check(t, func(t *rapid.T) {
		path := root + "/" + strings.Join(rapid.SliceOfN(part, 0, 5).Draw(t, "parts"), "/")
		want, err := filepath.EvalSymlinks(path)
		if got, ok := newFiles().follow(path, map[string]string{}); ok != (err == nil) || ok && got != want {
			t.Fatalf("%s leads to %s (%v), want %s (%v)", path, got, ok, want, err)
		}
	})
}

func newSandbox(t *testing.T) *Sandbox {
	return New(config.Settings{}, Folders{Checkout: t.TempDir(), GitDir: t.TempDir(), Home: t.TempDir()}, proc.Named(os.Environ(), "PATH"))
}

func TestALinkThatACommandPlantedOpensNothing(t *testing.T) {
	workspace, secrets := existing([]string{t.TempDir()})[0], existing([]string{t.TempDir()})[0]
	planted := filepath.Join(workspace, "state")
	if err := os.Symlink(secrets, planted); err != nil {
		t.Fatal(err)
	}
	s := newSandbox(t)
	accessWith := func(reach proc.Reach) access {
		reach.View = &proc.View{}
		return s.filesOf(proc.Command{Place: proc.Place{Reach: reach}, Args: []string{"sh"}}).at(secrets)
	}
	if got := accessWith(proc.Reach{Read: []string{planted}, Write: []string{workspace, planted}}); got != denied {
		t.Errorf("a link in the workspace gives access %d", got)
	}
	if got := accessWith(proc.Reach{Read: []string{planted}}); got != readable {
		t.Errorf("a link of the user's gives access %d", got)
	}
}
