package report

import (
	"cmp"
	"slices"
	"time"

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

// waitsForWork are the waits that other work of the run causes. The chain has that work in their place. It has a
// wait for a slot only if the run's host is the cause.
var waitsForWork = []Activity{Dependency, Topic, Lease, Slot, Budget, Group, Queue, Replan}

// promptGrant is the time within which a host grants a slot that is free. The chain counts such a wait as the start
// of the step that follows it.
const promptGrant = Duration(100 * time.Millisecond)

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
		case step.Task == next && (step.Doing == steps[last].Doing || step.Activity == Slot && step.Length() < promptGrant):
			step.Doing, step.End, steps = steps[last].Doing, steps[last].End, steps[:last]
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
		if m.granted {
			return Step{Task: next, Span: Span{Doing{Activity: Slot}, h.slotAskedBefore(i), at}}
		}
		// The event came from an agent's tool, from a person, or from the clock.
		next = cmp.Or(m.task, next)
		if span, ok := h.timeline(next).before(at); ok && !slices.Contains(waitsForWork, span.Activity) {
			return Step{Task: next, Span: span}
		}
	}
	return h.holdUpBefore(at, h.moments[i-1].at)
}

// slotAskedBefore returns the time since which only the host kept the run from the slot that it granted at a moment.
// If a turn of the run has ended since the request, the run is taken to have waited for that turn's slot.
func (h *history) slotAskedBefore(granted int) Duration {
	for _, m := range slices.Backward(h.moments[:granted]) {
		if m.asked {
			return m.at
		}
	}
	return 0
}

// holdUpBefore returns what the run as a whole was held up by, at a time at which no job ended, as when a process
// died. No activity changed between since and that time.
func (h *history) holdUpBefore(at, since Duration) Step {
	for _, j := range h.jobs { // The oldest running job stands for the run.
		if j.Start < at && at <= j.End {
			return j.stepBefore(at, 0)
		}
	}
	tasks := make([]plan.ID, len(h.Tasks), len(h.Tasks)+1)
	for i, t := range h.Tasks {
		tasks[i] = t.ID
	}
	// With no job running, the slots are taken by other runs.
	for _, waits := range [][]Activity{{Backoff, Provider}, {Slot}, {Person}} {
		for _, task := range append(tasks, "") {
			span, ok := h.timeline(task).before(at)
			if span.Activity == Slot {
				span.Start = since // The task may have waited for the run's own turns before.
			}
			if ok && slices.Contains(waits, span.Activity) {
				return Step{Task: task, Span: span}
			}
		}
	}
	return Step{Span: Span{Doing{Activity: Other}, since, at}}
}

// stepBefore returns the part of a job that was under way just before a time. It starts no earlier than earliest.
func (j *job) stepBefore(at, earliest Duration) Step {
	part, _ := j.parts.before(at)
	return Step{Task: j.task, Span: Span{part.Doing, max(part.Start, earliest), at}}
}
