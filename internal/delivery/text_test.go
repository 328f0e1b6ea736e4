package delivery

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var hostile = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"@", "ada", "Fixes", "close", "resolved:", " ", "\n", "#12", "a/b#3", "GH-4", "ENG-5", "https://github.com/a/b/issues/6",
		"`", "```", "<!--", "&#64;", "\x1b[0m", "\x00", "\u202e", "*", "\\", "|", "é", "\xff",
	})
	return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
})

// What GitHub's documentation says closes an issue, or mentions someone.
var acts = regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?[ \n]+((\w+/\w+)?#\d|GH-\d|https://github.com/\w+/\w+/issues/)|@\w`)

func TestUntrustedTextHasNoEffect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := hostile.Draw(t, "text")
		for _, shown := range []string{inline(text), quoted(text, 1000), fenced(text, 1000), code(text)} {
			if acts.MatchString(shown) || !utf8.ValidString(shown) || strings.ContainsAny(shown, "\x1b\x00\u202e") {
				t.Fatalf("%q is shown as %q", text, shown)
			}
		}
		if bare := regexp.MustCompile(`\\.`).ReplaceAllString(inline(text), ""); strings.ContainsAny(bare, "<&`|\n") {
			t.Fatalf("%q keeps markup: %q", text, inline(text))
		}
	})
}
