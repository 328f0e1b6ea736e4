package brief

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// monorepo has 50,000 files, most of them vendored.
func monorepo() []string {
	files := []string{"package.json", "turbo.json", "apps/web/package.json", "apps/web/src/main.tsx", "docs/guide.md"}
	for p := range 150 {
		files = append(files, fmt.Sprintf("packages/p%d/package.json", p))
		for f := range 100 {
			files = append(files, fmt.Sprintf("packages/p%d/src/part%d/file%d.ts", p, f%10, f))
		}
	}
	for f := 0; len(files) < 50_000; f++ {
		files = append(files, fmt.Sprintf("vendor/lib%d/sub%d/file%d.c", f%2000, f%7, f))
	}
	return files
}

func TestLayoutOfALargeRepositoryShowsEveryPackage(t *testing.T) {
	files := monorepo()
	got := layout(files)
	if len(got) > maxLayout || len(got) < maxLayout/2 {
		t.Errorf("the layout has %d bytes", len(got))
	}
	want := []string{"\nturbo.json\n", "\n      main.tsx\n", "\n  guide.md\n", "\nvendor/ (34845 files, mostly .c)\n"}
	for p := range 150 {
		want = append(want, fmt.Sprintf("\n  p%d/ (101 files, mostly .ts)\n    package.json\n", p))
	}
	for _, line := range want {
		if !strings.Contains(got, line) {
			t.Fatalf("no %q in:\n%s", line, got)
		}
	}
	if slices.Reverse(files); layout(files) != got {
		t.Error("the order of the files changes the layout")
	}
}

func TestLayoutOfOneHugeFolderSaysWhatItLeavesOut(t *testing.T) {
	files := []string{"zz/go.mod"}
	for f := range 50_000 {
		files = append(files, fmt.Sprintf("file%d.txt", f))
	}
	got := layout(append(files, "package.json"))
	shown := strings.Count(got, "\n") - 1
	if len(got) > maxLayout || !strings.HasSuffix(got, "package.json\n"+leftOut(50_002-shown)+"\n") {
		t.Errorf("%d bytes, ending %q", len(got), got[len(got)-100:])
	}
}

func BenchmarkLayout(b *testing.B) {
	files := monorepo()
	for b.Loop() {
		layout(files)
	}
}
