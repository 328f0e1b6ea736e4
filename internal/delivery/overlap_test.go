package delivery

import (
	"fmt"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

func TestNewOverlaps(t *testing.T) {
	user := []change.Symbol{"User"}
	ours := run.Footprint{Files: []string{"a.go", "b.go"}, Uses: user}
	for _, c := range []struct {
		name   string
		theirs run.Footprint
		known  []run.RunOverlap
		want   string
	}{
		{"different files do not overlap", run.Footprint{Files: []string{"c.go"}}, nil, "[]"},
		{"the same file does", run.Footprint{Files: []string{"a.go", "c.go"}}, nil, "[{other [a.go]}]"},
		{"a contract that the other run changes does", run.Footprint{Amends: user}, nil, "[{other [User]}]"},
		{"a contract that both only use does not", run.Footprint{Uses: user}, nil, "[]"},
		{"an overlap is reported once", run.Footprint{Files: []string{"a.go"}}, []run.RunOverlap{{Run: "other", Names: []string{"a.go"}}}, "[]"},
		{"an overlap that grew is reported again", run.Footprint{Files: ours.Files}, []run.RunOverlap{{Run: "other", Names: []string{"a.go"}}}, "[{other [a.go b.go]}]"},
		{"each other run is reported separately", run.Footprint{Files: []string{"a.go"}}, []run.RunOverlap{{Run: "third", Names: []string{"a.go"}}}, "[{other [a.go]}]"},
	} {
		self := unmergedRun{"self", ours, run.External{Overlaps: c.known}}
		if got := fmt.Sprint(self.newOverlaps([]unmergedRun{self, {id: "other", footprint: c.theirs}})); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestWhichStoppedRunsCanOverlap(t *testing.T) {
	items := []WorkItem{{Run: "in-review"}, {Run: "withdrawn", Withdrawn: true}, {Run: "merged", Finished: true}}
	for id, want := range map[run.ID]bool{"in-review": true, "withdrawn": false, "merged": false, "without-work-item": false} {
		if awaitsMerge(items, id) != want {
			t.Errorf("%s: got %v", id, !want)
		}
	}
}
