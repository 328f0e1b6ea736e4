package delivery

import (
	"fmt"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestNewOverlaps(t *testing.T) {
	user := []change.Symbol{"User"}
	ours := run.Footprint{Files: []string{"a.go", "b.go"}, Uses: user}
	for _, c := range []struct {
		name   string
		theirs run.Footprint
		known  []run.OverlapsRun
		want   string
	}{
		{"different files do not overlap", run.Footprint{Files: []string{"c.go"}}, nil, "[]"},
		{"the same file does", run.Footprint{Files: []string{"a.go", "c.go"}}, nil, "[{other [a.go]}]"},
		{"a contract that the other run changes does", run.Footprint{Amends: user}, nil, "[{other [User]}]"},
		{"a contract that both only use does not", run.Footprint{Uses: user}, nil, "[]"},
		{"an overlap is reported once", run.Footprint{Files: []string{"a.go"}}, []run.OverlapsRun{{Run: "other", Names: []string{"a.go"}}}, "[]"},
		{"an overlap that grew is reported again", run.Footprint{Files: ours.Files}, []run.OverlapsRun{{Run: "other", Names: []string{"a.go"}}}, "[{other [a.go b.go]}]"},
		{"each other run is reported separately", run.Footprint{Files: []string{"a.go"}}, []run.OverlapsRun{{Run: "third", Names: []string{"a.go"}}}, "[{other [a.go]}]"},
	} {
		self := unmergedRun{"self", ours, run.External{Overlaps: c.known}}
		if got := fmt.Sprint(self.newOverlaps([]unmergedRun{self, {id: "other", footprint: c.theirs}})); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestWhichStoppedRunsCanOverlap(t *testing.T) {
	items := []WorkItem{{Run: "in-review"}, {Run: "withdrawn", Withdrawn: true}, {Run: "merged", Finished: true}}
	for _, item := range items {
		if got := item.awaitsMerge(); got != (item.Run == "in-review") {
			t.Errorf("%s: got %v", item.Run, got)
		}
	}
}

func TestWhichItemsOutlivedTheirRuns(t *testing.T) {
	began := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	earlier, later, current := began.Add(-time.Hour), began.Add(time.Hour), &runView{Status: report.Status{Began: began}}
	for _, c := range []struct {
		name string
		item WorkItem
		run  *runView
		want bool
	}{
		{"open, before its run starts", WorkItem{Open: true}, nil, false},
		{"withdrawn, before its run starts", WorkItem{Withdrawn: true}, nil, false},
		{"closed, with no run", WorkItem{}, nil, true},
		{"closed, and never pushed", WorkItem{}, current, false},
		{"finished, and pushed by this run", WorkItem{Finished: true, PushedAt: later}, current, false},
		{"finished, and pushed before this run", WorkItem{Finished: true, PushedAt: earlier}, current, true},
	} {
		if got := c.item.outlivedItsRun(c.run); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
