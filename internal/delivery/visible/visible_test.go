package visible_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/delivery/visible"
)

// hidden maps sources to what is left of them.
var hidden = map[string]string{
	"a <!-- HIDDEN --> b":                                 "a  b",
	"a\r\n\r\n<!--\r\nHIDDEN\r\n\r\nHIDDEN\r\n-->b":       "a\n\nb",
	"a\n\n<!-- HIDDEN\n\n```\nHIDDEN\n```":                "a",
	"<div>\n<!--\n\nHIDDEN\n\n-->":                        "<div>",
	"<div title=\"\n\nHIDDEN\n\n<p>\">":                   "",
	"> <div\n> title=\"HIDDEN\">a</div>":                  "> <div>a</div>",
	"a <?HIDDEN?> <!HIDDEN> <![CDATA[HIDDEN]]> b":         "a    b",
	"\\`<!-- HIDDEN -->`":                                 "\\``",
	"a\n\n[//]: # (HIDDEN)\n[x]: <>\n  'HIDDEN\nHIDDEN'":  "a",
	"- a\n\n  [HIDDEN]: b":                                "- a",
	"[a][HIDDEN]\n\n[HIDDEN]: https://b 'HIDDEN'":         "[a](https://b)",
	"[a](https://b \"HIDDEN\") [c](<HIDDEN words>)":       "[a](https://b) [c]()",
	"[a](https://b\n\"HIDDEN\")\nc":                       "[a](https://b)\nc",
	"a[](HIDDEN)[ &#8203;](HIDDEN)<a href=HIDDEN></a>":    "a<a></a>",
	"![HIDDEN](HIDDEN) <img alt=HIDDEN src=HIDDEN>":       "[image] [image]",
	"a <span hidden>HIDDEN <span>x</span> HIDDEN</span>b": "a b",
	"<div style='display: none'>\n\nHIDDEN\n\n</div>\nb":  "b",
	"a <b title=HIDDEN>c</b> <very-HIDDEN words>":         "a <b>c</b>",
	"a <svg>HIDDEN\n\nb":                                  "a \n\nb",
	"```go HIDDEN\na\n```":                                "```go\na\n```",
	"| a |\n|---|\n| b | HIDDEN |":                        "| a |\n|---|\n| b |",
	"a[^HIDDEN]\n\n[^HIDDEN]: b c\n\n[^2]: HIDDEN too":    "a[^1]\n\n[^1]: b c",
	"![[^1]](x)\n\n[^1]: HIDDEN too":                      "[image]",
	"a\U000E0048\U000E0049\u202e\u200b\ufe01&#xE0048;b":   "ab",
	"é\u200d\u200c\u200d":                                 "é\u200d",
}

// shown are sources that a page shows in full.
var shown = []string{
	"```html\n<!-- a -->\n[b]: c\n&#8203;\n```", "`<!-- a -->` and ``<b hidden>``", "    <!-- indented -->", "- a\n  ~~~\n  <!-- b -->\n  ~~~",
	"__init__.py, *args, a[0], x < y && y > z", "<https://example.com/a> [b](https://example.com/b?c=d)", "<script src=\"a.js\"></script>",
	"<details><summary>Log</summary>\n\na\n\n</details>", "| a | b |\n|---|---|\n| c | |\n| d |", "👩\u200d💻 ❤\ufe0f\u200d🔥 می\u200cخواهم", "- [ ] a\n- [x] b",
}

func TestHiddenTextIsCut(t *testing.T) {
	for source, want := range hidden {
		if got := visible.Markdown(source).Text; got != want {
			t.Errorf("%q became %q, want %q", source, got, want)
		}
	}
}

func TestShownTextStaysAsItWasTyped(t *testing.T) {
	for _, source := range shown {
		if got := visible.Markdown(source).Text; got != source {
			t.Errorf("%q became %q", source, got)
		}
	}
}

func TestOnlyShownImagesAreListed(t *testing.T) {
	page := visible.Markdown("a ![](one) <!-- ![](no) --> <img src=two> `![](no)` <b hidden>![](no)</b>")
	if !slices.Equal(page.Images, []string{"one", "two"}) {
		t.Errorf("the images are %q", page.Images)
	}
}

func FuzzMarkdown(f *testing.F) {
	for source := range hidden {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if strings.ContainsAny(visible.Markdown(source).Text, "\u202e\U000E0048") {
			t.Error("an invisible character is left")
		}
	})
}
