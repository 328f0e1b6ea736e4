package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// allocate answers the hosted runs' requests for agent slots, until the host stops.
func (s *service) allocate() {
	daily := s.Settings.DailyBudget
	limits := run.SharedLimits{Slots: s.Settings.Parallel, Daily: run.Usage{Tokens: daily.Tokens, USD: daily.USD}}
	for s.ctx.Err() == nil {
		if err := s.allocateOnce(limits); err != nil && s.ctx.Err() == nil {
			s.warn(err)
		}
		select {
		case <-s.ctx.Done():
		case <-s.usageChanged:
		case <-time.After(pollEvery):
		}
	}
}

// allocateOnce answers the requests that are open now. It holds a lock that all hosts share, so that no two
// hosts grant the same slot.
func (s *service) allocateOnce(limits run.SharedLimits) error {
	unlock, err := s.Store.LockDuty(s.ctx, store.Allocating)
	if err != nil {
		return err
	}
	defer unlock()
	usage, err := s.usageOfRuns(limits, time.Now())
	if err != nil {
		return err
	}
	for _, allocation := range limits.Allocate(usage) {
		if _, err := s.Store.Log(allocation.Run).Post(s.ctx, allocation.Input); err != nil && !errors.Is(err, run.ErrLate) {
			s.warn(fmt.Errorf("run %s: %w", allocation.Run, err))
		}
	}
	return nil
}

// usageOfRuns returns the usage of the live runs. If a daily budget applies to
// any of them, it adds what the other runs have spent today.
func (s *service) usageOfRuns(limits run.SharedLimits, now time.Time) (usage []run.SharedUsage, err error) {
	err = s.Store.EachLive(s.ctx, func(state *run.State) { usage = append(usage, state.SharedUsage(now)) })
	if err != nil || limits.Daily == (run.Usage{}) || !slices.ContainsFunc(usage, func(u run.SharedUsage) bool { return u.Eligible }) {
		return usage, err
	}
	spent, err := s.Store.SpentToday(s.ctx, now)
	for _, live := range usage {
		delete(spent, live.Run)
	}
	for _, id := range slices.Sorted(maps.Keys(spent)) {
		usage = append(usage, run.SharedUsage{Run: id, Spent: spent[id]})
	}
	return usage, err
}

// watchUsage wakes the allocator whenever a run's usage may have changed.
func (s *service) watchUsage(ctx context.Context, log *store.Log) {
	var seq int64
	_ = log.View(ctx, func(s *run.State) { seq = s.Seq }) // The run's engine gets the same error, and reports it.
	s.wakeAllocator()
	defer s.wakeAllocator()
	for e, err := range log.Events(ctx, seq, true) {
		if err != nil {
			return
		}
		switch e.Body.(type) {
		case run.SlotRequested, run.SlotReturned, run.AttemptEnded, run.RoleAnswered, run.UsageReported:
			s.wakeAllocator()
		}
	}
}

func (s *service) wakeAllocator() {
	select {
	case s.usageChanged <- struct{}{}:
	default:
	}
}
