package run

import "time"

// Tick is the input that reports that time has passed. A tick that was due is logged even if nothing follows
// from it, because [State.NextTick] would otherwise stay in the past.
type Tick struct{}

func (b Tick) decide(d *decider) error {
	if d.Live && !d.NextTick().After(d.now) {
		d.emit("", b)
	}
	return nil
}

func (Tick) apply(*State, Event) {}

// NextTick returns when a live run next needs a [Tick]: when a backoff, a throttle or the time budget runs
// out. The result is always later than the last event.
func (s *State) NextTick() time.Time {
	next := s.Now.Add(time.Duration(s.Rules.Budget.Time))
	consider := func(t time.Time) {
		if t.After(s.Now) && t.Before(next) {
			next = t
		}
	}
	if s.clockRuns() {
		consider(next.Add(-s.Worked))
	}
	for _, t := range s.active {
		consider(t.NotBefore)
	}
	for _, throttle := range s.Throttles {
		consider(throttle.Until)
	}
	return next
}

// clockRuns reports whether time counts against the run's budget. Time counts while the run is live, unless
// the run only waits for a slot.
func (s *State) clockRuns() bool { return s.Live && (len(s.Jobs) > 0 || !s.slot.awaited()) }

// WorkedAt returns how much of the time budget the run has used at the given time.
func (s *State) WorkedAt(now time.Time) time.Duration {
	if s.clockRuns() && now.After(s.Now) {
		return s.Worked + now.Sub(s.Now)
	}
	return s.Worked
}
