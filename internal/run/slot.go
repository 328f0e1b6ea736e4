package run

import "time"

// slot holds a hosted run's open request to the allocator. A run asks for one slot at a time, so runs that
// compete take turns.
type slot struct {
	request *SlotRequested
	since   time.Time
	granted bool
	// announced is true once people have been told that the request waits.
	announced bool
	// refusal says why the run may spend nothing more on the day refusedOn. A run that has paused keeps
	// its refusal until it is opened, and refusedOn is empty if the budget has been raised since.
	refusal   string
	refusedOn day
}

// day is a date in UTC.
type day string

func dayOf(t time.Time) day { return day(t.UTC().Format(time.DateOnly)) }

// SlotRequested asks the allocator for permission to start one more agent.
type SlotRequested struct {
	Reserved Usage `json:"reserved,omitzero"`
	// Spare is true if the agent would only work ahead. Any other request is granted first.
	Spare bool `json:"spare,omitempty"`
}

func (b SlotRequested) apply(s *State, e Event) { s.slot.request, s.slot.since = &b, e.Time }

// SlotGranted is the allocator's permission. The next agent that starts uses it.
type SlotGranted struct{}

func (b SlotGranted) decide(d *decider) error {
	if !d.Live || !d.slot.awaited() {
		return ErrLate
	}
	d.emit("", b)
	return nil
}

func (SlotGranted) apply(s *State, _ Event) { s.slot.granted = true }

// SlotReturned gives up a request or a grant that the run no longer needs.
type SlotReturned struct{}

func (SlotReturned) apply(s *State, _ Event) { s.slot.use() }

// SlotsRefused records that the day's budget is spent. The run's agents stop.
type SlotsRefused struct {
	Reason string `json:"reason"`
}

func (b SlotsRefused) decide(d *decider) error {
	if !d.Live || d.slot.refusal != "" {
		return ErrLate
	}
	d.emit("", b)
	return nil
}

func (b SlotsRefused) apply(s *State, e Event) {
	s.slot = slot{refusal: b.Reason, refusedOn: dayOf(e.Time)}
}

// SlotsAllowed undoes [SlotsRefused], because the day's budget has been raised. A run that has paused needs resuming.
type SlotsAllowed struct{}

func (b SlotsAllowed) decide(d *decider) error {
	if d.slot.refusedOn == "" || !d.Live && d.End.Status != RunPaused {
		return ErrLate
	}
	d.emit("", b)
	return nil
}

func (SlotsAllowed) apply(s *State, _ Event) {
	if s.slot.refusedOn = ""; s.Live {
		s.slot.refusal = ""
	}
}

func (s slot) awaited() bool { return s.request != nil && !s.granted }

func (s *slot) use() { s.request, s.granted, s.announced = nil, false, false }

// slotGranted reports whether the allocator lets an agent start. A run that is not hosted needs no permission.
func (d *decider) slotGranted(reserved Usage) bool {
	switch {
	case !d.Rules.Hosted || d.slot.granted:
		return true
	case d.slot.refusal != "":
		d.blockers.budget = d.slot.refusal
	case d.blockers.slot == nil:
		d.blockers.slot = &SlotRequested{Reserved: reserved}
	}
	return false
}

// requestSlot asks for a slot, or returns an unused one. It runs after every step that could use a slot.
func (d *decider) requestSlot() {
	switch wanted := d.blockers.slot; {
	case wanted != nil && (d.slot.request == nil || d.slot.request.Spare != wanted.Spare):
		d.emit("", *wanted)
	case wanted == nil && d.slot.request != nil:
		d.emit("", SlotReturned{})
	}
}

// NeedsResume reports whether the run has work to do and no process: its owner died, a person has answered,
// or it ran out of a day's budget, and that day is over or the budget has been raised.
func (s *State) NeedsResume(now time.Time) bool {
	switch s.End.Status {
	case "":
		return s.Seq > 0 && !s.Live
	case RunPending:
		return !s.PlanOnly || s.amending()
	case RunEscalated:
		return s.Answers > s.answersAtEnd
	case RunPaused:
		return s.slot.refusal != "" && s.slot.refusedOn != dayOf(now)
	default:
		return false
	}
}
