package delivery

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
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

func TestBodyFitsGitHubsLimitAndKeepsEverySection(t *testing.T) {
	long := strings.Repeat("@<*>\n", 20_000)
	e := evidence{
		Status:   report.Status{Goal: long, Reason: long},
		ticket:   &Ticket{Ref: Ref{Linear, "ENG-1"}, URL: "https://linear.app/acme/issue/ENG-1"},
		template: strings.Repeat("Fill this in.\n", 10_000), output: long, affected: strings.Fields(long),
	}
	for range 100 {
		e.Tasks = append(e.Tasks, report.TaskStatus{Reason: long[:2000], Breaking: []string{long[:2000]}, Report: run.Report{Summary: long[:2000], Why: long[:2000]}})
		e.gates = append(e.gates, gateRun{name: long[:2000]})
	}
	body := e.body()
	if len(body) > 65_000 {
		t.Errorf("the body has %d bytes", len(body))
	}
	for _, s := range sections {
		if !strings.Contains(body, "\n## "+s.title+"\n") {
			t.Errorf("%s is missing", s.title)
		}
	}
}
