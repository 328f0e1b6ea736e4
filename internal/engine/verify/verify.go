// Package verify finds out whether a change is good enough to land.
//
//   - [Job.CheckWork] runs the built-in checks on one attempt's work.
//   - [Job.Candidate] runs the gates and the acceptance commands on a commit that is about to land.
//     It also looks for tests that have stopped running, and for new tests that prove nothing.
//   - [AgentRuns.Run] runs a candidate's gates on an agent's unfinished work.
//   - [Job.Baseline] runs the gates on the run's branch as it is.
//   - [DryRun] runs setup and gates outside any run.
//
// The package reports results. The rules in package run decide what follows from them.
package verify

import (
	"context"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// Job holds what verification needs from the job that asks for it.
type Job struct {
	ID    run.JobID
	RunID run.ID
	// GateSet is the run's set of gates when the job started. Candidate and Baseline add to it
	// what they find in the commit under test.
	GateSet run.GateSet
	// Stop ends when the job is asked to stop. It interrupts setup, gates and waiting, but not git.
	Stop context.Context
	// SharesCommits is set if a candidate is pushed for other machines before it lands.
	SharesCommits bool

	Repo      *git.Repo
	Code      codeview.View
	Checker   *check.Checker
	Checkouts checkout.Preparer
	Passes    PassCache

	// View reads the run's state. Post gives the rules an input that is not essential. Notice tells people
	// something. Each of them handles its own errors.
	View   func(read func(*run.State))
	Post   func(run.Input)
	Notice func(text string)
}

// PassCache remembers the gates that have passed, by a digest of their inputs. [store.Log] implements it.
type PassCache interface {
	// Passed returns nil if nothing is recorded under the key.
	Passed(ctx context.Context, key string) (*store.Pass, error)
	RecordPass(ctx context.Context, key string, pass store.Pass) error
}

// checkOut returns a commit in a workspace in which no agent has ever worked. The caller releases it.
func (j *Job) checkOut(commit change.Commit) (*checkout.Checkout, error) {
	return j.Checkouts.Take(j.Stop, workspace.ForGates, checkout.At(commit), j.GateSet.Setup)
}

// convert changes the type of a list of strings.
func convert[To, From ~string](from []From) (to []To) {
	for _, text := range from {
		to = append(to, To(text))
	}
	return to
}
