package run

import (
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// Input is something that happened outside the rules: a job's outcome, a
// person's word, an agent's request, or the passing of time.
type Input interface {
	// decide either refuses before it has emitted anything, or succeeds.
	decide(*decider) error
}

// Decision is what follows from one input.
type Decision struct {
	Events []Event
	// Jobs are to be enqueued in the transaction that stores the events.
	Jobs []JobID
}

// Refusal is the error for an input that the rules do not allow. It says why,
// in words meant for the person or agent who sent it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Decide returns what follows from an input at the given time, and applies it
// to s. After an error s is unchanged.
func Decide(s *State, in Input, now time.Time) (Decision, error) {
	d := &decider{State: s, now: now}
	if now.Before(s.Now) {
		d.now = s.Now // Clocks differ between processes, and get set back.
	}
	if err := in.decide(d); err != nil {
		return Decision{}, err
	}
	d.advance()
	return d.decision, nil
}

// Tick is the input that says only that time has passed. See [State.NextTick].
type Tick struct{}

func (Tick) decide(*decider) error { return nil }

type decider struct {
	*State
	now      time.Time
	decision Decision
	// unaffordable says that the budget kept an agent from starting.
	unaffordable bool
}

// emit applies an event at once, so that the rules after it see its effect.
func (d *decider) emit(task plan.ID, body Body) {
	e := Event{Seq: d.Seq + 1, Time: d.now, Task: task, Body: body}
	d.Apply(e)
	d.decision.Events = append(d.decision.Events, e)
	if d.Jobs[JobID(e.Seq)] != nil {
		d.decision.Jobs = append(d.decision.Jobs, JobID(e.Seq))
	}
}

// advance moves everything that can move. Inputs only record what happened;
// no rule here depends on which one came last.
func (d *decider) advance() {
	for before := int64(-1); d.Live && before != d.Seq; {
		before = d.Seq
		d.enforceBudget()
		for _, step := range d.steps() {
			// A step that changes something sends us back to the start, so that
			// each step may rely on those before it having nothing left to do.
			if step(); before != d.Seq {
				break
			}
		}
	}
}

// steps lists the rules in force, in order of precedence. Finished work comes
// before new work, so that a task starts on top of all that can land.
func (d *decider) steps() []func() {
	switch {
	case d.Halt != nil || d.held():
		return []func(){d.endIfIdle}
	case d.Compensating:
		return []func(){d.compensate, d.advanceQueue, d.endIfIdle}
	case d.PlanOnly:
		return []func(){d.makePlan, d.endIfIdle}
	default:
		return []func(){d.checkBase, d.makePlan, d.vet, d.admit, d.advanceQueue, d.dispatch, d.conclude, d.endIfIdle}
	}
}

// NextTick returns when a [Tick] is next due, if the run is live.
func (s *State) NextTick() time.Time {
	due := s.Now.Add(time.Duration(s.Rules.Budget.Time) - s.Worked)
	if wake, ok := s.nextWake(s.Now); ok && wake.Before(due) {
		return wake
	}
	return due
}

// nextWake returns the first moment after now at which a backoff ends.
func (s *State) nextWake(now time.Time) (wake time.Time, ok bool) {
	consider := func(t time.Time) {
		if t.After(now) && (!ok || t.Before(wake)) {
			wake, ok = t, true
		}
	}
	for _, t := range s.open {
		if t.Phase == Pending {
			consider(t.NotBefore)
		}
	}
	for _, throttle := range s.Throttles {
		consider(throttle.Until)
	}
	return wake, ok
}
