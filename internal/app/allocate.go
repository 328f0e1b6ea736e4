package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// allocate answers the hosted runs' requests for agent slots, until the host closes.
func (h *service) allocate() {
	daily := h.Settings.DailyBudget
	commons := run.SharedLimits{Slots: h.Settings.Parallel, Daily: run.Usage{Tokens: daily.Tokens, USD: daily.USD}}
	for h.ctx.Err() == nil {
		if err := h.allocateOnce(commons); err != nil && h.ctx.Err() == nil {
			h.warn(err)
		}
		select {
		case <-h.ctx.Done():
		case <-h.stirred:
		case <-time.After(lookEvery):
		}
	}
}

// allocateOnce takes turns with other hosts, or each would give away the same slots.
func (h *service) allocateOnce(commons run.SharedLimits) error {
	unlock, err := h.Store.LockDuty(h.ctx, store.Allocating)
	if err != nil {
		return err
	}
	defer unlock()
	now := time.Now()
	var shares []run.RunUsage
	if err := h.Store.Each(h.ctx, func(s *run.State) { shares = append(shares, s.RunUsage(now)) }); err != nil {
		return err
	}
	for _, word := range commons.Allocate(shares) {
		if _, err := h.Store.Log(word.Run).Post(h.ctx, word.Input); err != nil && !errors.Is(err, run.ErrLate) {
			h.warn(fmt.Errorf("run %s: %w", word.Run, err))
		}
	}
	return nil
}

// heed wakes the allocator whenever a run's share may have changed.
func (h *service) heed(ctx context.Context, log *store.Log) {
	var seq int64
	_ = log.View(ctx, func(s *run.State) { seq = s.Seq }) // The run's driver meets any error too.
	h.stir()
	defer h.stir()
	for e, err := range log.Events(ctx, seq, true) {
		if err != nil {
			return
		}
		switch e.Body.(type) {
		case run.SlotRequested, run.SlotReturned, run.AttemptEnded, run.RoleAnswered, run.UsageReported:
			h.stir()
		}
	}
}

func (h *service) stir() {
	select {
	case h.stirred <- struct{}{}:
	default:
	}
}
