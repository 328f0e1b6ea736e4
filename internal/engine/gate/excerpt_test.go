package gate

import (
	"strings"
	"testing"
)

func TestExcerptKeepsShortOutputWhole(t *testing.T) {
	if got := Excerpt(strings.NewReader("one\r\n\x1b[31mtwo\x1b[0m\nthree")); got != "one\ntwo\nthree" {
		t.Errorf("got %q", got)
	}
}

func TestExcerptFindsTroubleInTheMiddle(t *testing.T) {
	noise := strings.Repeat("ok  \tpkg/errors\t0.01s\n", 20_000)
	got := Excerpt(strings.NewReader("starting\n" + noise + "a.ts(3,1): error TS2304\n  the detail\n" + noise + strings.Repeat("x", 1<<20) + "\nthe end\n"))
	for _, want := range []string{"starting\n", "error TS2304\n  the detail\n", "lines left out]", "x…\nthe end"} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if len(got) > 5000 {
		t.Errorf("it has %d bytes", len(got))
	}
}
