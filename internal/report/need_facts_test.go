package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestFailures(t *testing.T) {
	const output = "=== RUN TestSum\n    sum_test.go:9: got 1, want 2\n--- FAIL: TestSum\nok  \tshop/errors\n./a.go:3:2: declared and not used: x\nFAIL\nFAIL"
	findings := run.VerdictKey{Kind: run.FromPerson, About: "findings"}
	for name, c := range map[string]struct {
		question run.Question
		want     []string
	}{
		"a gate": {
			run.Question{Kind: run.RetriesExhausted, Evidence: output},
			[]string{"sum_test.go:9: got 1, want 2", "--- FAIL: TestSum", "./a.go:3:2: declared and not used: x", "FAIL"},
		},
		"findings":        {run.Question{Kind: run.NeedsApproval, Verdict: findings, Evidence: "- a.go: leaks\nbecause\n- too slow"}, []string{"a.go: leaks", "too slow"}},
		"a plan has none": {run.Question{Kind: run.ConfirmPlan, Evidence: "goal: Fix the error"}, nil},
		"a line is cut":   {run.Question{Kind: run.RedBase, Evidence: "error: " + strings.Repeat("x", 1000)}, []string{english.Shorten("error: "+strings.Repeat("x", 1000), 400)}},
	} {
		if got := report.Failures(c.question); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
