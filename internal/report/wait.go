package report

import (
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Wait is a slow step or a wait that holds a task, or the run as a whole, at this moment.
type Wait struct {
	run.Wait
	Since time.Time `json:"since"`
}

const slotWait = "waiting for a slot for an agent: the server's runs are using all the slots, or have reserved the rest of the daily budget"

// waitOf returns the wait that has held a task longest, or nil. With no task, it returns the run's own wait.
func waitOf(s *run.State, task plan.ID) (longest *Wait) {
	if !s.Live {
		return nil
	}
	// The jobs that verify and land a group belong to the group's first task.
	first := task
	for _, c := range s.Queue {
		if slices.Contains(c.Tasks, task) {
			first = c.Tasks[0]
		}
	}
	for _, j := range s.Jobs {
		if (j.Task == task || j.Task == first && j.Reservation.Agent == "") && j.Wait.Text != "" && (longest == nil || j.WaitingSince.Before(longest.Since)) {
			longest = &Wait{j.Wait, j.WaitingSince}
		}
	}
	if since, awaited := s.AwaitsSlot(); awaited && task == "" && longest == nil {
		return &Wait{run.Wait{Text: slotWait}, since}
	}
	return longest
}
