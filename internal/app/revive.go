package app

import (
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/run"
)

const (
	// lookEvery is how soon a host notices what other processes did.
	lookEvery = time.Second
	// reviveAfter keeps a run that cannot be resumed from being tried without pause.
	reviveAfter = 30 * time.Second
)

// revive resumes the hosted runs that have work and no process, until the host closes.
func (h *service) revive() {
	type try struct {
		at      time.Time
		answers int
	}
	tried := map[run.ID]try{}
	for h.ctx.Err() == nil {
		now := time.Now()
		var due []run.ID
		err := h.Store.Each(h.ctx, func(s *run.State) {
			last := tried[s.ID]
			if s.Rules.Hosted && s.NeedsResume(now) && (now.Sub(last.at) > reviveAfter || s.Answers > last.answers) {
				due, tried[s.ID] = append(due, s.ID), try{now, s.Answers}
			}
		})
		if err != nil && h.ctx.Err() == nil {
			h.warn(err)
		}
		for _, id := range due {
			h.working.Go(func() {
				if err := h.Resume(h.ctx, id); err != nil && h.ctx.Err() == nil {
					h.warn(fmt.Errorf("resume run %s: %w", id, err))
				}
			})
		}
		select {
		case <-h.ctx.Done():
		case <-time.After(lookEvery):
		}
	}
}
