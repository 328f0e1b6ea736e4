package run

import (
	"slices"

	"github.com/symphony/symphony/internal/change"
)

// Work is an attempt's change, and what the built-in checks and the code map found in its diff.
type Work struct {
	change.Change
	Files []string `json:"files,omitempty"`
	// Contents identifies the new content of each of the files, in the same order.
	Contents []string `json:"contents,omitempty"`
	// Digest identifies the patch. It does not depend on the commit that the patch is applied to.
	Digest string `json:"digest,omitempty"`
	// CheckFailures send the work back. If Waivable is true, a person may let them through once the retries
	// are used. ApprovalReasons are findings that need a person's approval.
	CheckFailures   []string `json:"flaws,omitempty"`
	Waivable        bool     `json:"waivable,omitempty"`
	ApprovalReasons []string `json:"concerns,omitempty"`
	// ApprovalDigest identifies the changes that need approval. It is empty if some reason is not about one file.
	ApprovalDigest string   `json:"concernsDigest,omitempty"`
	Waivers        []Waiver `json:"waivers,omitempty"`
	// BaseConflicts lists the files that had conflicts in the work of other tasks that this work builds on.
	BaseConflicts []string `json:"muddled,omitempty"`
	Leftovers
	change.Impact
}

// agreesOnFile reports whether two versions of a change are known to leave a file with the same content.
func (w Work) agreesOnFile(other Work, file string) bool {
	content := func(w Work) string {
		if i := slices.Index(w.Files, file); i >= 0 && i < len(w.Contents) && !slices.Contains(w.BaseConflicts, file) {
			return w.Contents[i]
		}
		return ""
	}
	return content(w) != "" && content(w) == content(other)
}

// Leftovers are what an attempt left outside its diff. They are passed to the next attempt, which could not
// find them by itself.
type Leftovers struct {
	// UnresolvedConflicts are conflicts that git could not mark, in files that no agent has touched since.
	UnresolvedConflicts []UnresolvedConflict `json:"unsettled,omitempty"`
	// SubmoduleChanges describes what the attempt changed inside submodules, and where that is kept.
	SubmoduleChanges []string `json:"stranded,omitempty"`
	// Stash is the attempt's newest stash entry. SideWork describes it too.
	Stash change.Commit `json:"stash,omitempty"`
	// SideWork lists the side branches, stash entries and ignored files whose work is not in the change.
	SideWork []change.Leftover `json:"leftovers,omitempty"`
	// RemovedSecrets describes the secrets that were taken out of the change before it was sent to other machines.
	RemovedSecrets []string `json:"withheld,omitempty"`
}

// UnresolvedConflict is a conflict in a file that has no conflict markers, and holds only one side.
type UnresolvedConflict struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (l Leftovers) any() bool {
	return len(l.UnresolvedConflicts)+len(l.SubmoduleChanges)+len(l.SideWork)+len(l.RemovedSecrets) > 0 || l.Stash != ""
}
