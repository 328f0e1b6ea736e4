package delivery

import (
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func TestLessons(t *testing.T) {
	const rejected = `The pull request for "Add login" was closed without merging.`
	asked := round(run.FeedbackItem{Task: "review-1", File: "a.go", Text: "Wrap\nthe error"})
	fixed := withTask(report.TaskStatus{ID: "review-1", Commit: "abc", Report: run.Report{Summary: "Wrapped it"}})
	for _, c := range []struct {
		name  string
		given facts
		edits []handEdit
		want  []string
	}{
		{"a plain merge has none", facts{pullMerged, pullComment(ada, "Thanks")}, nil, nil},
		{"a comment that led to a commit is one", facts{pullMerged, asked, fixed}, nil, []string{"A reviewer asked for this: a.go: Wrap the error\nWhat was done: Wrapped it"}},
		{"the lesson needs no summary", facts{pullMerged, asked, withTask(report.TaskStatus{ID: "review-1", Commit: "abc"})}, nil, []string{"A reviewer asked for this: a.go: Wrap the error"}},
		{"a comment that led to no commit is not", facts{pullMerged, asked, taskIn("review-1", run.Done)}, nil, nil},
		{"a comment whose task an amendment changed is not", facts{pullMerged, asked, fixed, amended(report.Amendment{Changed: []plan.ID{"review-1"}}, "")}, nil, nil},
		{"a failed CI check is not", facts{pullMerged, round(run.FeedbackItem{Task: "review-1", CICheck: "lint"}), fixed}, nil, nil},
		{"a person's commit is one", facts{pullMerged}, []handEdit{{"bob", "Fix a typo", []string{"a.go"}}}, []string{"bob had to change a.go by hand: Fix a typo"}},
		{"a rejection is one", facts{pullRejected, ci(ciFailed)}, nil, []string{rejected}},
		{
			"a rejection quotes the last two trusted comments",
			facts{pullRejected, pullComment(ada, "Hm"), pullComment(bob, "Too big"), pullComment(ada, "Agreed"), pullComment(stranger, "Buy now")},
			nil,
			[]string{rejected + "\nbob wrote: Too big\nada wrote: Agreed"},
		},
	} {
		if got := c.given.state().lessons(c.edits, clip); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}
