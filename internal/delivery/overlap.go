package delivery

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// tellOverlaps compares the runs that are at work or wait to be merged.
func (d *Desk) tellOverlaps(ctx context.Context, cases []Case) error {
	ids, err := d.Store.Runs(ctx)
	if err != nil {
		return err
	}
	type party struct {
		id    run.ID
		print run.Footprint
		told  run.Outside
	}
	var parties []party
	for _, id := range ids {
		waits := slices.ContainsFunc(cases, func(c Case) bool { return c.Run == id && !c.Withdrawn && !c.Finished })
		_ = d.Store.Log(id).View(ctx, func(s *run.State) { // One that cannot be read holds up no other.
			if s.Live || waits {
				parties = append(parties, party{id, s.Footprint(), s.Outside})
			}
		})
	}
	for _, a := range parties {
		for _, b := range parties {
			if a.id == b.id {
				continue
			}
			names, known := a.print.Shares(b.print), a.told.SharedWith(b.id)
			if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
				if _, err := d.Store.Log(a.id).Post(ctx, run.Crossing{Run: b.id, Names: names}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
