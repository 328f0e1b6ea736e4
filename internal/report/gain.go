package report

import (
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Gain says what a run has gained over one agent, and what it has lost by working ahead.
type Gain struct {
	// OneAgent is nil unless the run is done, and an agent has worked on its tasks.
	OneAgent *OneAgent `json:"oneAgent,omitempty"`
	// Wasted is nil if working ahead has wasted nothing.
	Wasted *Waste `json:"wasted,omitempty"`
}

// GainOf returns the [Gain] that [Of] would. It is much quicker for a run with many tasks.
func GainOf(log Log, now time.Time) (Gain, error) {
	h := newHistory()
	h.jobsOnly = true
	if err := h.read(log); err != nil {
		return Gain{}, err
	}
	return h.upTo(now).gainSoFar(), nil
}

func (h *history) gainSoFar() Gain { return Gain{h.oneAgent(), h.waste()} }

// gainRecord holds what a [Gain] needs to know besides the jobs.
type gainRecord struct {
	// sinceAttempt holds each task's latest attempt, and the task's jobs since then. The run's own are under the empty id.
	sinceAttempt map[plan.ID][]*job
	// coordinating holds the tasks that exist only to bring other tasks' work into agreement.
	coordinating map[plan.ID]bool
	// gateTook is how long each gate took when it last passed.
	gateTook map[string]Duration
}

func newGainRecord() gainRecord {
	return gainRecord{map[plan.ID][]*job{}, map[plan.ID]bool{}, map[string]Duration{}}
}

// recordGain is called after the state has applied an event.
func (h *history) recordGain(e run.Event) {
	g := h.gain
	if started := h.running[run.JobID(e.Seq)]; started != nil {
		if _, isAttempt := e.Body.(run.AttemptStarted); isAttempt {
			delete(g.sinceAttempt, e.Task)
		}
		g.sinceAttempt[e.Task] = append(g.sinceAttempt[e.Task], started)
	}
	switch b := e.Body.(type) {
	case run.GateRan:
		if b.Outcome == run.GatePassed || b.Outcome == run.GateFlaky {
			g.gateTook[b.Gate] = Duration(b.Took)
		}
	case run.TaskAdded:
		g.coordinating[b.Spec.ID] = b.Spec.Role == run.DependencyRole && b.Blocks == ""
	case run.FollowUpLinked:
		g.coordinating[e.Task] = true
	}
	if h.Rules.Speculate && h.Halt == nil {
		for _, j := range g.sinceAttempt[e.Task] {
			j.wasted = j.wasted || h.wastes(e.Body, j)
		}
	}
}
