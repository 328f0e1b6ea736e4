package delivery

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// postOverlaps compares the runs that are at work or wait to be merged.
func (d *Reconciler) postOverlaps(ctx context.Context, cases []WorkItem) error {
	type party struct {
		id    run.ID
		print run.Footprint
		told  run.External
	}
	var parties []party
	err := d.Store.Each(ctx, func(s *run.State) {
		if s.Live || slices.ContainsFunc(cases, func(c WorkItem) bool { return c.Run == s.ID && !c.Withdrawn && !c.Finished }) {
			parties = append(parties, party{s.ID, s.Footprint(), s.External})
		}
	})
	if err != nil {
		return err
	}
	for _, a := range parties {
		for _, b := range parties {
			if a.id == b.id {
				continue
			}
			names, known := a.print.Overlap(b.print), a.told.SharedWith(b.id)
			if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
				if _, err := d.Store.Log(a.id).Post(ctx, run.RunOverlap{Run: b.id, Names: names}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
