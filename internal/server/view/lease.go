package view

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Lease is what one task may write.
type Lease struct {
	Task    plan.ID   `json:"task"`
	State   run.Phase `json:"state"`
	Stopped bool      `json:"stopped,omitempty" jsonschema:"True if its state is working, checking or queued, but no process works on the run."`
	Reason  string    `json:"reason,omitempty"`
	Held    bool      `json:"held"`
	Writes  []string  `json:"writes" jsonschema:"The patterns of its plan."`
	Extra   []string  `json:"extra" jsonschema:"What it has claimed, or changed beyond its plan."`
}

// Leases lists the tasks that have a lease, held or not, in the plan's order.
func Leases(s *run.State) []Lease {
	leases := []Lease{}
	for _, t := range s.Tasks {
		if !t.Dropped && len(t.Writes)+len(t.ExtraPaths) > 0 {
			state, reason := report.TaskState(s, t)
			leases = append(leases, Lease{t.ID, state, report.IsStopped(s, state), reason, t.HoldsLease, list(t.Writes), list(t.ExtraPaths)})
		}
	}
	return leases
}

// Contract is a file that others build on, and that the run has changed.
type Contract struct {
	File     string    `json:"file"`
	Readers  []plan.ID `json:"readers"`
	Versions []Version `json:"versions" jsonschema:"Oldest first."`
}

// Version is one landing that changed a contract.
type Version struct {
	Commit   change.Commit `json:"commit"`
	Tasks    []plan.ID     `json:"tasks" jsonschema:"Empty for a revert, and for a person's commits."`
	Breaking []string      `json:"breaking"`
}

// Contracts lists the landed files that the settings declare as contracts,
// that a task reads, or whose contract a task has amended.
func Contracts(s *run.State, declared glob.Set) []Contract {
	versions, amended := map[string][]Version{}, map[string]bool{}
	for _, l := range s.Landings {
		breaking := map[string][]string{}
		for _, id := range l.Tasks {
			work := report.LatestWork(s.Task(id))
			for _, file := range work.Amends {
				amended[file], breaking[file] = true, append(breaking[file], work.Breaking...)
			}
		}
		for _, file := range l.Files {
			versions[file] = append(versions[file], Version{l.After, list(l.Tasks), distinct(breaking[file])})
		}
	}
	files, readers := slices.Sorted(maps.Keys(versions)), map[string][]plan.ID{}
	for _, t := range s.Tasks {
		for _, file := range t.Reads.Select(files) {
			readers[file] = append(readers[file], t.ID)
		}
	}
	contracts := []Contract{}
	for _, file := range files {
		if len(readers[file]) > 0 || amended[file] || declared.Match(file) {
			contracts = append(contracts, Contract{file, list(readers[file]), versions[file]})
		}
	}
	return contracts
}
