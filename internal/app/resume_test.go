package app

import (
	"fmt"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/report"
)

func TestHostRepeatsNeitherTriesNorWarnings(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	due, answered, reused := report.Summary{ID: "r", Began: start}, report.Summary{ID: "r", Began: start, Answers: 1}, report.Summary{ID: "r", Began: start.Add(time.Second)}
	broken := report.Summary{ID: "b", State: report.Unreadable, Error: "damaged"}
	var history resumeHistory
	for _, poll := range []struct {
		name    string
		seconds time.Duration
		runs    []report.Summary
		want    string
	}{
		{"the first poll", 0, []report.Summary{due, broken}, "[r] [damaged]"},
		{"nothing is new", 1, []report.Summary{due, broken}, "[] []"},
		{"a person has answered", 2, []report.Summary{answered, broken}, "[r] []"},
		{"a new run has the id", 3, []report.Summary{reused, broken}, "[r] []"},
		{"the run is live, and the log is repaired", 4, nil, "[] []"},
		{"the run has died at once", 5, []report.Summary{reused}, "[] []"},
		{"the pause is over, and the damage is back", 34, []report.Summary{reused, broken}, "[r] [damaged]"},
	} {
		if got := fmt.Sprint(history.choose(poll.runs, start.Add(poll.seconds*time.Second))); got != poll.want {
			t.Errorf("%s: got %s, want %s", poll.name, got, poll.want)
		}
	}
	if len(history.tried) != 1 {
		t.Errorf("old tries are kept: %v", history.tried)
	}
}
