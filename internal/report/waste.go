package report

import (
	"slices"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Waste is the work that was thrown away because the run worked ahead.
type Waste struct {
	Attempts int `json:"attempts"`
	Reviews  int `json:"reviews"`
	// Time and the account are those of the attempts and the reviews.
	Time Duration `json:"seconds"`
	run.Account
	// Gates is the time of the gates whose results were not used.
	Gates Duration `json:"gateSeconds"`
}

// wastes reports whether an event throws away the result of a job. The job belongs to the event's task, and is the
// task's latest attempt or has started since.
func (h *history) wastes(event run.Body, j *job) bool {
	_, verifies := j.order.(run.VerifyStarted)
	asked, _ := j.order.(run.RoleAsked)
	switch b := event.(type) {
	case run.SentBack:
		cutShort := j.Activity == Review && j.stopped > 0 && (b.Cause == run.RedGate || b.Cause == run.Unaccepted)
		return b.Wasted || cutShort
	case run.VerifyDiscarded:
		return verifies
	case run.Dequeued: // Gates that have found a fault were of use.
		return verifies && !j.failed
	case run.FinalReviewOutdated:
		return slices.ContainsFunc(asked.Ahead, func(id plan.ID) bool { return h.Task(id).Phase != run.Done })
	case run.JobStopping:
		return h.running[b.Job] == j && len(asked.Ahead) > 0
	}
	return false
}

// stranded returns the jobs of the attempts that have not landed, because they started on work that never will.
func (h *history) stranded() map[*job]bool {
	jobs := map[*job]bool{}
	neverLands := func(id plan.ID) bool {
		state, _ := TaskState(h.State, h.Task(id))
		return slices.Contains([]run.Phase{run.Failed, run.Cancelled, run.Degraded, run.Skipped}, state)
	}
	for _, t := range h.Tasks {
		mayLand := slices.Contains([]run.Phase{run.Done, run.Compensated}, t.Phase) || h.Live && t.Phase != run.Pending && t.Phase != run.Ready && !t.Ended()
		if !mayLand && slices.ContainsFunc(t.Latest().Ahead, neverLands) {
			for _, j := range h.gain.sinceAttempt[t.ID] {
				jobs[j] = true
			}
		}
	}
	return jobs
}

func (h *history) waste() *Waste {
	var w Waste
	stranded := h.stranded()
	for _, j := range h.jobs {
		if !j.wasted && !stranded[j] {
			continue
		}
		switch j.Activity {
		case Agent:
			w.Attempts++
		case Review:
			w.Reviews++
		default:
		}
		w.Time += j.parts.timeOn(Agent) + j.parts.timeOn(Review)
		if len(h.GateSet.Gates) > 0 { // Otherwise the job only merged.
			w.Gates += j.parts.timeOn(Gates)
		}
		w.Account = w.Plus(j.bill)
	}
	if w == (Waste{}) {
		return nil
	}
	return &w
}
