package engine

import (
	"fmt"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// RefsOf is the prefix of the refs that keep a run's commits from being pruned.
func RefsOf(id run.ID) string { return git.RefPrefix + "runs/" + string(id) + "/" }

// WorkRef holds all that an attempt wrote, as one commit.
func WorkRef(id run.ID, task plan.ID, attempt int) string {
	return fmt.Sprintf("%stasks/%s/%d", RefsOf(id), task, attempt)
}

func branchRef(id run.ID) string { return "refs/heads/" + id.Branch() }
