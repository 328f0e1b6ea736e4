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

// Task is everything that is known about one task, except its transcripts, briefs and diff.
type Task struct {
	Status report.TaskStatus `json:"status"`
	Spec   plan.Task         `json:"spec"`
	// Change is the task's work so far, landed or not.
	Change        change.Change `json:"change,omitzero"`
	Findings      []Finding     `json:"findings" jsonschema:"Those of each role's latest review."`
	CheckFailures []string      `json:"flaws" jsonschema:"What the built-in checks hold against its work."`
	History
}

// Finding is a reviewer's finding, and the reviewer's role.
type Finding struct {
	Role string `json:"role"`
	run.Finding
}

// OfTask returns a task as it stands at a time, without its history.
func OfTask(s *run.State, t *run.Task, now time.Time) Task {
	work := report.LatestWork(t)
	task := Task{
		Status: report.TaskStatusOf(s, t, now), Spec: t.Task, Change: work.Change,
		Findings: []Finding{}, CheckFailures: list(slices.Concat(work.CheckFailures, work.ApprovalReasons)),
	}
	task.Spec.DependsOn = t.Dependencies()
	for _, role := range slices.Sorted(maps.Keys(t.Latest().Reviews)) {
		for _, f := range slices.Concat(t.Latest().Reviews[role].Open, t.Latest().Reviews[role].Minor) {
			task.Findings = append(task.Findings, Finding{role, f})
		}
	}
	return task
}
