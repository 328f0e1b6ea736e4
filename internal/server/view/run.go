// Package view shapes a run's state and events into the API's answers. It does no I/O, and later changes to
// the state do not affect what it returns.
package view

import (
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Summary is a run as a list shows it.
type Summary struct {
	ID      run.ID     `json:"id"`
	Goal    string     `json:"goal"`
	State   run.Status `json:"state"`
	Live    bool       `json:"live"`
	Branch  string     `json:"branch"`
	Began   time.Time  `json:"began"`
	Seconds float64    `json:"seconds"`
	run.Account
	Reserved   run.Usage         `json:"reserved,omitzero" jsonschema:"Set aside for the agents at work. It is not part of tokens and usd."`
	Unreported bool              `json:"unreported,omitempty" jsonschema:"True while a turn has begun and has reported no cost, so that tokens and usd lack that turn."`
	Pauses     []report.Pause    `json:"pauses,omitempty"`
	Wait       *report.Wait      `json:"wait,omitempty"`
	TaskStates map[run.Phase]int `json:"taskStates" jsonschema:"How many tasks are in each state."`
	NeedCount  int               `json:"needCount" jsonschema:"How many things wait for a person."`
	Error      string            `json:"error,omitempty" jsonschema:"Why the run's log cannot be read. Its state is then unreadable."`
}

// SummaryOf returns the part of a run's summary that the API shows.
func SummaryOf(s report.Summary) Summary {
	summary := Summary{s.ID, s.Goal, s.State, s.Live, s.ID.Branch(), s.Began, s.Seconds, s.Cost, s.Reserved, s.Unreported, s.Pauses, s.Wait, map[run.Phase]int{}, len(s.Needs), s.Error}
	maps.Copy(summary.TaskStates, s.PlannedTasks)
	return summary
}

// Run is what `symphony status ID --json` prints, and more.
type Run struct {
	report.Status
	Seq           int64                 `json:"seq" jsonschema:"The last event that this answer reflects. Stream from here to miss nothing."`
	Graph         map[plan.ID][]plan.ID `json:"graph" jsonschema:"The tasks of the present plan, each with those that it depends on."`
	Needs         []report.Need         `json:"needs"`
	BudgetSeconds float64               `json:"budgetSeconds" jsonschema:"The budget's time."`
	Resumable     bool                  `json:"resumable" jsonschema:"Resuming could make the run go on. A paused run needs a raised budget first."`
}

// OfRun returns a run as it stands at a time.
func OfRun(s *run.State, now time.Time) Run {
	r := Run{report.StatusOf(s, now), s.Seq, map[plan.ID][]plan.ID{}, report.Needs(s), time.Duration(s.Rules.Budget.Time).Seconds(), s.Resumable(now)}
	for _, t := range s.Plan().Tasks {
		r.Graph[t.ID] = list(t.DependsOn)
	}
	return r
}

// list copies a slice, so that an empty slice is [] in JSON, not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func distinct[T ~string](items []T) []T {
	return list(slices.Compact(slices.Sorted(slices.Values(items))))
}
