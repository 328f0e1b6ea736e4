package delivery

import (
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// unmergedRun is a run whose changes may collide with another run's when both are merged.
type unmergedRun struct {
	id        run.ID
	footprint run.Footprint
	// external holds the overlaps that the run already knows about.
	external run.External
}

// awaitsMerge reports whether an open work item still expects its run's work to be merged.
func (item WorkItem) awaitsMerge() bool { return !item.Withdrawn && !item.Finished }

// newOverlaps returns an input for each other run that shares a file or symbol with r that r does not know about yet.
func (r unmergedRun) newOverlaps(runs []unmergedRun) (overlaps []run.OverlapsRun) {
	for _, other := range runs {
		if other.id == r.id {
			continue
		}
		names, known := r.footprint.Overlap(other.footprint), r.external.SharedWith(other.id)
		if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
			overlaps = append(overlaps, run.OverlapsRun{Run: other.id, Names: names})
		}
	}
	return overlaps
}
