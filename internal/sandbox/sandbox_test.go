package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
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
			if paths := cover(root, except); withinAny(leaf, paths) == withinAny(leaf, except) {
				t.Fatalf("%s, in %v", leaf, paths)
			}
		}
	})
}
