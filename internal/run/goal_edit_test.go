package run

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAnEditOfTheGoalIsQuotedBriefly(t *testing.T) {
	trace := strings.Repeat("  at 登录\n", 30_000)
	for _, c := range []struct{ before, after, removed, added string }{
		{"Answer 204", "Answer 200", "Answer 204", "Answer 200"},
		{trace + "Answer 204\n" + trace, trace + "Answer 200\n" + trace, "Answer 204", "Answer 200"},
		{trace + "End", trace + "End\nMore", "", "More"},
		{"a" + strings.Repeat("登", 300_000), "b" + strings.Repeat("录", 300_000), "登…", "录…"},
	} {
		removed, added := editedLines(c.before, c.after)
		if both := removed + added; !strings.HasSuffix(removed, c.removed) || !strings.HasSuffix(added, c.added) || len(both) > 32<<10 || !utf8.ValidString(both) {
			t.Errorf("got %.100q and %.100q, which should end in %q and %q", removed, added, c.removed, c.added)
		}
	}
}
