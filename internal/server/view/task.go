package view

import (
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// Task is all that is known of one task, but for what is kept in files.
type Task struct {
	Status report.TaskStatus `json:"status"`
	Spec   plan.Task         `json:"spec"`
	// Change is its work so far, landed or not.
	Change   change.Change `json:"change,omitzero"`
	Findings []Finding     `json:"findings" jsonschema:"Those of each role's latest review."`
	Flaws    []string      `json:"flaws" jsonschema:"What the built-in checks hold against its work."`
	Past
}

// Finding is a remark, and the role that made it.
type Finding struct {
	Role string `json:"role"`
	run.Finding
}

// OfTask returns a task as it stands at a time, without its past.
func OfTask(s *run.State, t *run.Task, now time.Time) Task {
	work := report.LatestWork(t)
	task := Task{
		Status: report.StatusOf(s, now).Tasks[slices.Index(s.Tasks, t)], Spec: t.Task, Change: work.Change,
		Findings: []Finding{}, Flaws: list(slices.Concat(work.CheckFailures, work.ApprovalReasons)),
	}
	task.Spec.DependsOn = t.Dependencies()
	for _, role := range slices.Sorted(maps.Keys(t.Latest().Reviews)) {
		for _, f := range slices.Concat(t.Latest().Reviews[role].Open, t.Latest().Reviews[role].Minor) {
			task.Findings = append(task.Findings, Finding{role, f})
		}
	}
	return task
}
