package run

import (
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// Input is something that happened outside the rules: a job's outcome, a person's command, an agent's
// request, or the passing of time.
type Input interface {
	// decide validates the input, records it, and emits its direct consequences. If it returns an error, it
	// has emitted nothing.
	decide(*decider) error
}

// Repeatable is an input that reports a current condition, and so often repeats what the log already has.
type Repeatable interface {
	Input
	// IsNews reports whether the input would be recorded. If not, its sender can save the cost of a write.
	IsNews(*State) bool
}

var _ = []Repeatable{Notice{}, SetNotices{}, JobWaiting{}, SandboxRefused{}}

// These inputs are never refused.
var _ = []Input{Tick{}, Slept{}, Abandoned{}, Notice{}, SetNotices{}, ToolCalled{}}

// Decision is what follows from one input.
type Decision struct {
	Events []Event
	// Jobs are to be enqueued in the transaction that stores the events.
	Jobs []JobID
}

// Refusal is the error for an input that the rules do not allow. Its text is meant for the person or agent
// who sent the input.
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
	keptStopped := s.keptStopped()
	if err := in.decide(d); err != nil {
		return Decision{}, err
	}
	if keptStopped && !d.keptStopped() && d.Live && d.Halt == nil { // The run now goes on, as if it had been resumed.
		d.restoreEndedTasks()
	}
	d.askHolders()
	d.stopNeedlessPlanner()
	d.advance()
	if d.End.Status == RunDone && d.hasNewWork() {
		d.wake()
	}
	return d.decision, nil
}

type decider struct {
	*State
	now      time.Time
	decision Decision
	blockers blockers
	// from names the person whose relayed command is being decided.
	from string
}

// blockers are the reasons why an agent could not start, in the last pass over the rules. They tell
// [decider.endIfIdle] whether to wait, to pause the run or to escalate it.
type blockers struct {
	backoff, denial bool
	budget          string // why the budget is too small
	slot            *SlotRequested
}

// emit applies an event at once, so that the rules after it see its effect.
func (d *decider) emit(task plan.ID, body Body) {
	e := Event{Seq: d.Seq + 1, Time: d.now, Task: task, Body: body}
	d.badTransition = nil
	if d.Apply(e); d.badTransition != nil {
		panic(fmt.Errorf("event %s: %w", e.Type(), d.badTransition))
	}
	d.decision.Events = append(d.decision.Events, e)
	if d.Jobs[JobID(e.Seq)] != nil {
		d.decision.Jobs = append(d.decision.Jobs, JobID(e.Seq))
	}
}

// advance applies the rules until none has anything left to do. These rules look only at the state, never at
// the last input, so resuming a run needs no code of its own.
func (d *decider) advance() {
	for before := int64(-1); d.Live && before != d.Seq; {
		before, d.blockers = d.Seq, blockers{}
		d.enforceBudget()
		d.askAboutHeldLanding()
		d.askHolders()
		d.stopNeedlessPlanner()
		d.resumeSilentProbes()
		for _, step := range d.steps() {
			// After a step has emitted an event, start again from the first step. Each step can then rely on
			// the steps before it having nothing left to do.
			if step(); before != d.Seq {
				break
			}
		}
	}
}

// steps lists the rules that apply now, in order of precedence. Finished work comes before new work, so that
// a task starts on top of everything that can land.
func (d *decider) steps() []func() {
	switch {
	case d.Halt == nil && d.amending():
		return []func(){d.planAmendment, d.requestSlot, d.endIfIdle}
	case d.Halt != nil || d.WaitsForPerson():
		return []func(){d.requestSlot, d.endIfIdle}
	case d.Compensating:
		return []func(){d.verifyBase, d.compensate, d.advanceQueue, d.requestSlot, d.endIfIdle}
	case d.PlanOnly:
		return []func(){d.makePlan, d.requestSlot, d.endIfIdle}
	case d.AwaitsBase():
		return []func(){d.verifyBase, d.requestSlot, d.endIfIdle}
	default:
		return []func(){
			d.verifyBase, d.makePlan, d.warnStale, d.reviewSubmitted, d.skipUnmetConditions, d.pruneQueue, d.enqueueFinished, d.parkWaiting,
			d.advanceQueue, d.syncBase, d.startSubmitted, d.reshapeStuck, d.dispatch, d.reviewCheckpoints, d.reconcileLibraries,
			d.dropOutdatedReview, d.reviewAhead, d.finishRun, d.requestSlot, d.endIfIdle,
		}
	}
}
