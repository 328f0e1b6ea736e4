// Package change describes commits, the changes between them, and what a change means for the code
// around it. It holds only data, so that git, workspaces and the code map need not import the rules.
package change

// Commit is the id of a git commit.
type Commit string

// Short abbreviates the id for people.
func (c Commit) Short() string { return string(c[:min(len(c), 8)]) }

// Change is a patch, stored as the commits before and after it. It can be applied to any commit without
// bringing along the history below Before.
type Change struct {
	Before Commit `json:"before"`
	After  Commit `json:"after"`
}
