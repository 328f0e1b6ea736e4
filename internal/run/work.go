package run

import (
	"github.com/symphony/symphony/internal/change"
)

// Work is the state of a task's files, and what a look at their diff found.
type Work struct {
	change.Change
	Files []string `json:"files,omitempty"`
	// Digest is the same for the same patch, whatever lies beneath it.
	Digest string `json:"digest,omitempty"`
	// CheckFailures send the work back; Concerns need a person's approval. Waivable says
	// that a person may let the flaws through, once the author has had its tries.
	CheckFailures   []string `json:"flaws,omitempty"`
	Waivable        bool     `json:"waivable,omitempty"`
	ApprovalReasons []string `json:"concerns,omitempty"`
	Waivers         []Waiver `json:"waivers,omitempty"`
	// BaseConflicts lists the files in which the others of its group were in conflict beneath it.
	BaseConflicts []string `json:"muddled,omitempty"`
	Leftovers
	change.Impact
}

// Leftovers are the ends that an attempt has left outside its diff. They pass to the
// next attempt, which could not find them again.
type Leftovers struct {
	// UnresolvedConflicts are conflicts that git could not mark, in files that no agent has touched since.
	UnresolvedConflicts []UnresolvedConflict `json:"unsettled,omitempty"`
	// SubmoduleChanges says what it changed inside submodules, and where that is kept.
	SubmoduleChanges []string `json:"stranded,omitempty"`
	// Stash is its newest stash entry, which Leftovers describes too.
	Stash change.Commit `json:"stash,omitempty"`
	// SideWork are the side branches, stash entries and ignored files whose work the change lacks.
	SideWork []change.Leftover `json:"leftovers,omitempty"`
	// RemovedSecrets describes the secrets that were taken out of the change before it was sent to other machines.
	RemovedSecrets []string `json:"withheld,omitempty"`
}

// UnresolvedConflict is a conflict in a file that holds one side of it.
type UnresolvedConflict struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (l Leftovers) any() bool {
	return len(l.UnresolvedConflicts)+len(l.SubmoduleChanges)+len(l.SideWork)+len(l.RemovedSecrets) > 0 || l.Stash != ""
}
