// Package runref names the git refs of a run. Other machines and later releases read these names,
// so they must not change.
package runref

import (
	"fmt"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Branch is the branch on which a run's tasks land.
func Branch(id run.ID) string { return "refs/heads/" + id.Branch() }

// Prefix starts all the other refs of a run. They keep git from pruning the run's commits.
func Prefix(id run.ID) string { return git.RefPrefix + "runs/" + string(id) + "/" }

// Work holds everything that an attempt wrote, as one commit.
func Work(id run.ID, task plan.ID, attempt int) string {
	return fmt.Sprintf("%stasks/%s/%d", Prefix(id), task, attempt)
}

// Unredacted holds an attempt's original work, if its [Work] ref holds a copy without secrets.
// It is never pushed.
func Unredacted(workRef string) string { return workRef + "-withheld" }

// Published holds a commit that was pushed for other machines. The ref is named after the commit,
// so two machines never push different commits to it.
func Published(id run.ID, c change.Commit) string { return Prefix(id) + "commits/" + string(c) }

// Folder holds the files of a person's folder, as they were when Symphony last read them. It is never pushed.
func Folder(id run.ID, task plan.ID) string { return Prefix(id) + "folders/" + string(task) + "/last" }

// Submitted holds the files that a person has handed in from their folder.
func Submitted(id run.ID, task plan.ID, c change.Commit) string {
	return Prefix(id) + "folders/" + string(task) + "/" + c.Short()
}

// BeganHere exists only in the clone in which a run was created, and only if machines share the run. It is never pushed.
func BeganHere(id run.ID) string { return Prefix(id) + "began-here" }

// BaseTip holds the commit of the base branch that a run last set out to merge. It is never pushed.
func BaseTip(id run.ID) string { return Prefix(id) + "base-tip" }
