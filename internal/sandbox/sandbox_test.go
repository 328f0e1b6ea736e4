package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func TestMountsRepeatTheRulesInsideAnOverlay(t *testing.T) {
	root := existing([]string{t.TempDir()})[0]
	for _, name := range []string{"cache/checkout/.git/store", "cache/checkout/src", "cache/granted", "cache/secret", "elsewhere/secret"} {
		if err := os.MkdirAll(filepath.Join(root, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	in := func(names ...string) []string { return proc.ExpandAll(nil, root, names...) }
	r := rules{
		hidden:  in("cache/secret", "cache/checkout/.git/store", "elsewhere/secret"),
		guarded: in("cache/checkout"), granted: proc.Reach{Write: in("cache/granted")},
	}
	var c proc.Command
	c.Reach = proc.Reach{Hide: in("cache/checkout"), Except: in("cache/checkout/.git"), View: &proc.View{Temp: t.TempDir(), Overlays: []proc.Overlay{{Path: root + "/cache"}}}}

	got := map[string]proc.MountKind{}
	for _, m := range r.mounts(c) { // The last mount at a path is the one that shows.
		if name, ok := strings.CutPrefix(m.Path, root+"/cache"); ok {
			got[name] = m.Kind
		}
	}
	want := map[string]proc.MountKind{
		"": proc.MountOverlay, "/secret": proc.MountHidden, "/granted": proc.MountWritable,
		"/checkout": proc.MountHidden, "/checkout/.git": proc.MountReadOnly, "/checkout/.git/store": proc.MountHidden,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
