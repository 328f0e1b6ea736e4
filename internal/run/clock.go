package run

import "time"

// Tick is the input that says only that time has passed. One that was due is
// logged even if it moves nothing, or [State.NextTick] would stay in the past.
type Tick struct{}

func (b Tick) decide(d *decider) error {
	if d.Live && !d.NextTick().After(d.now) {
		d.emit("", b)
	}
	return nil
}

func (Tick) apply(*State, Event) {}

// NextTick returns when a [Tick] is next due, if the run is live: when a backoff,
// a pause or the time budget runs out. It is later than the last event.
func (s *State) NextTick() time.Time {
	due := s.Now.Add(time.Duration(s.Rules.Budget.Time))
	consider := func(t time.Time) {
		if t.After(s.Now) && t.Before(due) {
			due = t
		}
	}
	if s.clockRuns() {
		consider(due.Add(-s.Worked))
	}
	for _, t := range s.active {
		consider(t.NotBefore)
	}
	for _, throttle := range s.Throttles {
		consider(throttle.Until)
	}
	return due
}

// clockRuns says that the run's time counts. Waiting for other runs is not work.
func (s *State) clockRuns() bool { return s.Live && (len(s.Jobs) > 0 || !s.slot.awaited()) }

func (s *State) WorkedAt(now time.Time) time.Duration {
	if s.clockRuns() && now.After(s.Now) {
		return s.Worked + now.Sub(s.Now)
	}
	return s.Worked
}
