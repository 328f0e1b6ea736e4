package brief

import (
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Unverified lists the tasks whose unlanded work this attempt starts on, each with its files.
func (f attemptFacts) Unverified() (all []string) {
	for _, id := range f.Task.Latest().Ahead {
		if t := f.Run.Task(id); t.Phase != run.Done && len(t.Files()) > 0 {
			all = append(all, string(id)+": "+english.List(t.Files()))
		}
	}
	return all
}

// outdatedBase returns the tasks that the last attempt was ahead of, and whose work has changed since. The
// workspace has newer work of those that are redone, and no work of those that are gone.
func (f attemptFacts) outdatedBase() (redone, gone []plan.ID) {
	last := f.Task.LastEnded()
	for _, id := range slices.Sorted(maps.Keys(last.BuildsOn)) {
		switch t := f.Run.Task(id); {
		case !slices.Contains(last.Ahead, id):
		case t.Phase != run.Done && f.Task.Latest().BuildsOn[id] == nil:
			gone = append(gone, id)
		case digestOf(t.LastEnded()) != digestOf(last.BuildsOn[id]):
			redone = append(redone, id)
		}
	}
	return redone, gone
}

func digestOf(a *run.Attempt) string {
	if a.Work == nil {
		return ""
	}
	return a.Work.Digest
}

func (f attemptFacts) Redone() string {
	redone, _ := f.outdatedBase()
	return english.List(redone)
}

func (f attemptFacts) Gone() string {
	_, gone := f.outdatedBase()
	return english.List(gone)
}

// RedoneResults returns what the redone tasks say now. A continued conversation has only their old answers.
func (f attemptFacts) RedoneResults() []quotation {
	redone, _ := f.outdatedBase()
	return f.outcomes(redone)
}
