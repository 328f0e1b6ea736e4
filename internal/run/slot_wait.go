package run

import "time"

// LongWait is how long a wait or a slow step lasts before people are told of it.
const LongWait = 3 * time.Second

// SlotAwaited records that the run's request for a slot has been open for [LongWait].
type SlotAwaited struct{}

func (b SlotAwaited) decide(d *decider) error {
	if !d.Live || !d.slot.overdue(d.now) {
		return ErrLate
	}
	d.emit("", b)
	return nil
}

func (SlotAwaited) apply(s *State, _ Event) { s.slot.announced = true }

// overdue reports whether the request has been open for long, and people have not been told yet.
func (s slot) overdue(now time.Time) bool {
	return s.awaited() && !s.request.Spare && !s.announced && now.Sub(s.since) >= LongWait
}

// AwaitsSlot reports whether the run has been waiting long for a slot, and since when.
func (s *State) AwaitsSlot() (since time.Time, ok bool) {
	return s.slot.since, s.slot.awaited() && s.slot.announced
}
