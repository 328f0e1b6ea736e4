package change

import (
	"fmt"

	"github.com/symphony/symphony/internal/english"
)

// Leftover is work that an attempt did outside its change, such as commits on a side branch. The work lands
// only if the agent brings it into the change.
type Leftover struct {
	// What describes the work for people, such as "the branch topic".
	What  string   `json:"what"`
	Files []string `json:"files,omitempty"`
	// Ref is the git ref that keeps the work.
	Ref string `json:"ref"`
	// Commit is the commit at Ref. It is empty for a leftover that may hold
	// secrets, which is never sent to another machine.
	Commit Commit `json:"commit,omitempty"`
	// Restore is a shell command that brings the work into a workspace.
	Restore string `json:"restore"`
}

func (l Leftover) String() string {
	return fmt.Sprintf("%s (%s), kept at %s", l.What, english.List(l.Files), l.Ref)
}
