package change

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCutPatchSharesTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var files []string
		var least int // the size with every file cut after its name
		for i, lines := range rapid.SliceOfN(rapid.IntRange(0, 300), 1, 30).Draw(t, "lines") {
			heading := fmt.Sprintf("diff --git a/%d b/%d\n", i, i)
			line := "+" + strings.Repeat(fileHeading, rapid.SampledFrom([]int{0, 1, 3}).Draw(t, "width")) + "\n"
			files, least = append(files, heading+strings.Repeat(line, lines)), least+len(heading+fileIsCut)
		}
		whole, limit := strings.Join(files, ""), rapid.IntRange(1, 20000).Draw(t, "limit")
		cut := CutPatch(whole, limit)
		if len(whole) <= limit && cut != whole || least <= limit && len(cut) > limit {
			t.Fatalf("%d bytes became %d", len(whole), len(cut))
		}
		parts := strings.Split("\n"+strings.TrimSuffix(cut, onlyNames), "\n"+fileHeading)[1:]
		if len(parts) != len(files) {
			t.Fatalf("%d of %d files are named", len(parts), len(files))
		}
		for i, file := range files {
			kept, saysSo := strings.CutSuffix(fileHeading+strings.TrimSuffix(parts[i], "\n")+"\n", fileIsCut)
			switch {
			case !strings.HasPrefix(file, kept):
				t.Fatalf("file %d became %q", i, kept)
			case kept != file && !saysSo && !strings.HasSuffix(cut, onlyNames):
				t.Fatalf("file %d is cut silently", i)
			case kept != file && least <= limit && len(file) <= (limit-least)/len(files):
				t.Fatalf("the small file %d was crowded out", i)
			}
		}
	})
}
