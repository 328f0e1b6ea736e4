package run

import (
	"fmt"
	"slices"
	"strings"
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
	return fmt.Sprintf("%s (%s), kept at %s", l.What, List(l.Files), l.Ref)
}

// leftBehind sends a task back the first time that it finishes with leftovers. After
// that the agent has been told, and leaving them is its own decision.
func leftBehind(t *Task) *Setback {
	if len(t.Work.Leftovers) == 0 || t.tally[LeftBehind] > 0 {
		return nil
	}
	var what, details []string
	for _, l := range t.Work.Leftovers {
		what, details = append(what, l.What), append(details, l.String())
	}
	return &Setback{Cause: LeftBehind, Summary: "its change lacks the work that it left in " + List(slices.Compact(what)), Evidence: strings.Join(details, "\n")}
}
