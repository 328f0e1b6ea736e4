package report

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
)

// Step is one link of the chain that decided a run's duration.
type Step struct {
	// Task is empty for a step of the run's own.
	Task plan.ID `json:"task,omitempty"`
	Span
	// After is what this step's task was waiting for, if the previous step belongs to another task.
	After Activity `json:"after,omitempty"`
}

// chain walks back from the end of the run. Every step starts because of one input, so the work that
// produced that input is the previous step. The steps cover the run's whole time, with no gap and no
// overlap.
func (h *history) chain() []Step {
	steps := []Step{}
	var next plan.ID // the task of the following step
	for at := h.now; at > 0; {
		step := h.stepBefore(at, next)
		waited, _ := h.timeline(next).before(at)
		switch last := len(steps) - 1; {
		case last < 0:
		case step.Task == next && step.Doing == steps[last].Doing:
			step.End, steps = steps[last].End, steps[:last]
		case step.Task != next && slices.Contains(Waits, waited.Activity):
			steps[last].After = waited.Activity
		}
		steps, next, at = append(steps, step), step.Task, step.Start
	}
	slices.Reverse(steps)
	return steps
}

func (h *history) stepBefore(at Duration, next plan.ID) Step {
	i, exact := slices.BinarySearchFunc(h.moments, at, func(m moment, at Duration) int { return int(m.at - at) })
	// The clock stands still while a run is stopped, so an answer to it has the same time as the end of its
	// last job.
	if own, ok := h.timeline(next).before(at); ok && at < h.now && own.Activity == Person {
		return Step{Task: next, Span: own}
	}
	if exact { // The present time of a live run matches no moment.
		m := h.moments[i]
		if j := m.ended; j != nil && max(j.Start, j.stopped) < at {
			// A job that was stopped ended because of that, however long it had run.
			return j.stepBefore(at, j.stopped)
		}
		if j := m.from; j != nil && j.Start < at { // Its task's timeline may show a job that runs beside it.
			return j.stepBefore(at, 0)
		}
		// The event came from an agent's tool, from a person, or from the clock.
		if m.task != "" {
			next = m.task
		}
		if span, ok := h.timeline(next).before(at); ok {
			return Step{Task: next, Span: span}
		}
	}
	// No job ended here, as when a process died. The oldest running job stands for the run.
	for _, j := range h.jobs {
		if j.Start < at && at <= j.End {
			return j.stepBefore(at, 0)
		}
	}
	for _, t := range h.Tasks {
		if span, ok := h.timeline(t.ID).before(at); ok && (span.Activity == Backoff || span.Activity == Provider) {
			return Step{Task: t.ID, Span: span}
		}
	}
	if span, ok := h.timeline("").before(at); ok && span.Activity == Provider {
		return Step{Span: span}
	}
	return Step{Span: Span{Doing{Activity: Other}, h.moments[i-1].at, at}}
}

// stepBefore returns the part of a job that was under way just before a time. It starts no earlier than earliest.
func (j *job) stepBefore(at, earliest Duration) Step {
	part, _ := j.parts.before(at)
	return Step{Task: j.task, Span: Span{part.Doing, max(part.Start, earliest), at}}
}
