package report

import "github.com/symphony/symphony/internal/run"

// A longWait is the wait of a task that has never started, for a dependency that is pending too. Most tasks of a
// large plan spend most of the run like that, and their timelines can be extended without a look at the rules.
type longWait struct {
	task, dependency *run.Task
	spans            *timeline
}

func (w longWait) holdsFor(t *run.Task) bool {
	return w.task == t && w.dependency.Phase == run.Pending &&
		t.Phase == run.Pending && len(t.Attempts) == 0 && t.Question == nil && t.Stuck == nil
}

// drawTasks extends each task's timeline from start to now.
func (h *history) drawTasks(s scene, start Duration) {
	if len(h.longWaits) != len(h.Tasks) || h.Halt != nil || h.Compensating {
		h.longWaits = make([]longWait, len(h.Tasks))
	}
	for i, t := range h.Tasks {
		if w := h.longWaits[i]; w.holdsFor(t) {
			(*w.spans)[len(*w.spans)-1].End = h.now
			continue
		}
		h.longWaits[i] = longWait{}
		doing := s.of(t)
		if doing.Activity == "" {
			continue
		}
		spans := h.timelines[t.ID]
		if spans == nil {
			spans = &timeline{}
			h.timelines[t.ID] = spans
		}
		spans.extend(Span{doing, start, h.now})
		if w := (longWait{t, h.Task(doing.For), spans}); doing.Activity == Dependency && w.holdsFor(t) {
			h.longWaits[i] = w
		}
	}
}
