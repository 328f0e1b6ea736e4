package change

import (
	"fmt"

	"github.com/symphony/symphony/internal/english"
)

// Leftover is work that an attempt did and that its change lacks, such as commits on
// a side branch. It cannot land unless the agent brings it in.
type Leftover struct {
	// What describes it for people, such as "the branch topic".
	What  string   `json:"what"`
	Files []string `json:"files,omitempty"`
	// Ref is where it is kept.
	Ref string `json:"ref"`
	// Commit is the commit at Ref. It is empty for a leftover that may hold
	// secrets, which is never sent to another machine.
	Commit Commit `json:"commit,omitempty"`
	// Restore is a shell command that brings it into a workspace.
	Restore string `json:"restore"`
}

func (l Leftover) String() string {
	return fmt.Sprintf("%s (%s), kept at %s", l.What, english.List(l.Files), l.Ref)
}
