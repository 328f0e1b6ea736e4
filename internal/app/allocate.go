package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// allocate answers the hosted runs' requests for agent slots, until the host stops.
func (s *service) allocate() {
	var applied run.SharedLimits
	for s.ctx.Err() == nil {
		limits := sharedLimits(s.latestSettings.Load())
		if err := s.allocateOnce(limits, limits != applied); err == nil {
			applied = limits
		} else if s.ctx.Err() == nil {
			s.warn(err)
		}
		select {
		case <-s.ctx.Done():
		case <-s.usageChanged:
		case <-time.After(pollEvery):
		}
	}
}

func sharedLimits(settings *config.Settings) run.SharedLimits {
	return run.SharedLimits{Slots: settings.Parallel, Daily: run.Usage{Tokens: settings.DailyBudget.Tokens, USD: settings.DailyBudget.USD}}
}

// dayIsSpent reports whether the runs have used up today's budget.
func (s *service) dayIsSpent(limits run.SharedLimits) (bool, error) {
	spent, err := s.Store.SpentToday(s.ctx, time.Now())
	var usage []run.SharedUsage
	for id, amount := range spent {
		usage = append(usage, run.SharedUsage{Run: id, Spent: amount})
	}
	return !limits.HaveRoom(usage), err
}

// allocateOnce answers the requests that are open now. It holds a lock that all hosts share, so that no two
// hosts grant the same slot. If the limits are new, it first undoes the refusals that they no longer call for.
func (s *service) allocateOnce(limits run.SharedLimits, areNew bool) error {
	unlock, err := s.Store.LockDuty(s.ctx, store.Allocating)
	if err != nil {
		return err
	}
	defer unlock()
	if areNew {
		if err := s.allowRefusedRuns(limits, time.Now()); err != nil {
			return err
		}
	}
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

// allowRefusedRuns lets the runs go on that a smaller daily budget has stopped, if the limits leave room.
func (s *service) allowRefusedRuns(limits run.SharedLimits, now time.Time) error {
	// The live runs are read first, so that a run which pauses meanwhile is not missed.
	var ids []run.ID
	var usage []run.SharedUsage
	err := s.Store.EachLive(s.ctx, func(state *run.State) {
		if usage = append(usage, state.SharedUsage(now)); state.Rules.Hosted && !usage[len(usage)-1].Eligible {
			ids = append(ids, state.ID)
		}
	})
	if err != nil {
		return err
	}
	dueTomorrow, err := s.Store.DueToResume(s.ctx, now.Add(24*time.Hour))
	for _, r := range dueTomorrow {
		if r.State == run.RunPaused {
			ids = append(ids, r.ID)
		}
	}
	if err != nil || len(ids) == 0 {
		return err
	}
	if usage, err = s.withStoppedRuns(usage, now); err != nil || !limits.HaveRoom(usage) {
		return err
	}
	for _, id := range ids {
		if _, err := s.Store.Log(id).Post(s.ctx, run.SlotsAllowed{}); err != nil && !errors.Is(err, run.ErrLate) {
			s.warn(fmt.Errorf("run %s: %w", id, err))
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
	return s.withStoppedRuns(usage, now)
}

// withStoppedRuns adds what the other runs have spent today to the usage of the live runs.
func (s *service) withStoppedRuns(usage []run.SharedUsage, now time.Time) ([]run.SharedUsage, error) {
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
