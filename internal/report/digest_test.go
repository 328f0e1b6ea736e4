package report_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestDigestHasEachMinorFindingOfThePeriodOnce(t *testing.T) {
	minor := func(file string, line int, message string) run.Finding {
		return run.Finding{Severity: run.Minor, File: file, Line: line, Message: message}
	}
	review := func(day int, task plan.ID, findings ...run.Finding) run.Event {
		return run.Event{Time: epoch.AddDate(0, 0, day), Task: task, Body: run.Reviewed{Role: "reviewer", Findings: findings}}
	}
	var all []report.MinorFinding
	for id, log := range map[run.ID]report.Log{
		"one": logOf(
			review(0, "a", minor("old.go", 1, "Too old")),
			review(2, "a", minor("z.go", 4, "Name it."), run.Finding{Severity: run.MustFix, File: "z.go", Message: "Wrong"}),
			review(3, "a", minor("z.go", 5, "Name it."), minor("b.go", 0, "Name it.")),
		),
		"two": logOf(review(4, "", minor("z.go", 9, "name  it"), minor("z.go", 7, "Name it"), minor("", 0, "No docs"))),
	} {
		findings, err := report.MinorFindings(id, log)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, findings...)
	}
	var got []string
	for _, file := range report.NewDigest(all, epoch.AddDate(0, 0, 1)).Files {
		for _, f := range file.Findings {
			line := fmt.Sprint(file.Path, f.Lines, f.Message)
			for _, s := range f.Sources {
				line += fmt.Sprintf(" %s/%s", s.Run, s.Task)
			}
			got = append(got, line)
		}
	}
	if want := []string{"[]No docs two/", "b.go[]Name it. one/a", "z.go[7 9]Name it. one/a two/"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
