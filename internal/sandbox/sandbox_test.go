package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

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
	holds := func(paths []string, leaf string) bool {
		return slices.ContainsFunc(existing(paths), func(path string) bool { return path == leaf || within(leaf, path) })
	}
	rapid.Check(t, func(t *rapid.T) {
		except := rapid.SliceOfN(rapid.SampledFrom(all), 0, 3).Draw(t, "except")
		for _, leaf := range leaves {
			if paths := cover(root, except); holds(paths, leaf) == holds(except, leaf) {
				t.Fatalf("%s, in %v", leaf, paths)
			}
		}
	})
}

func TestCheckoutInACacheStaysGuarded(t *testing.T) {
	cache := existing([]string{t.TempDir()})[0]
	for _, name := range []string{"checkout/target", "tool"} {
		if err := os.MkdirAll(filepath.Join(cache, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	r := rules{guarded: []string{cache + "/checkout"}, caches: []string{cache, cache + "/checkout/target"}}
	if got := r.reach(proc.Reach{}).Write; !slices.Equal(got, []string{cache + "/tool", cache + "/checkout/target"}) {
		t.Errorf("it may write %v", got)
	}
}

func TestPathsFollowTheUsersVariables(t *testing.T) {
	u := user{"HOME=/home/ada", "GOPATH=/first:/second", "XDG_CACHE_HOME=relative", "CODEX_HOME=/srv/codex"}
	got := u.paths("/repo", []string{"~", "~/x", "$GOPATH/pkg", "$XDG_CACHE_HOME", "$CODEX_HOME", "$UNSET/x", "build", "/abs"})
	if want := []string{"/home/ada", "/home/ada/x", "/first/pkg", "/home/ada/.cache", "/srv/codex", "/repo/build", "/abs"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := (user{}).fields("~/.cache $XDG_CACHE_HOME"); len(got) > 0 {
		t.Errorf("with no home, got %v", got)
	}
}
