// Package plan holds the task graph: its types, how it is read from a file or
// from a planner's answer, and the checks that it must pass. It does no I/O.
package plan

import (
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// ID names a task. It is safe as a file name and as one part of a git ref.
type ID string

// Plan is a goal split into tasks.
type Plan struct {
	Goal string `json:"goal,omitempty"`
	// Assessment is the planner's judgement of the work's scope, kind and size.
	Assessment string `json:"assessment,omitempty"`
	// Workflow names a procedure whose steps are the plan's tasks, less those in
	// Omit. A task with a step's id fills that step in. A checked plan has neither.
	Workflow string `json:"workflow,omitempty"`
	Omit     []ID   `json:"omit,omitempty"`
	Tasks    []Task `json:"tasks" required:"true"`
}

// Task is one agent's share of a plan. In a checked plan the defaults of Role,
// Retries and OnFailure are filled in.
type Task struct {
	ID          ID       `json:"id"`
	Role        string   `json:"role,omitempty"`
	Goal        string   `json:"goal"`
	Background  string   `json:"background,omitempty"`
	Constraints []string `json:"constraints,omitempty"`
	DependsOn   []ID     `json:"dependsOn,omitempty"`
	// When, if set, must hold once the dependencies have ended, or the task is skipped.
	When *Condition `json:"when,omitempty"`
	// Stage is the part of a workflow that the task belongs to.
	Stage string `json:"stage,omitempty"`
	// WaitFor lists topics that must be published before the task starts.
	WaitFor []string `json:"waitFor,omitempty"`
	Reads   glob.Set `json:"reads,omitempty"`
	Writes  glob.Set `json:"writes,omitempty"`
	// Tools narrows the role's tools. Nil leaves them as they are.
	Tools      []string          `json:"tools,omitzero"`
	Group      string            `json:"group,omitempty"`
	Estimate   document.Duration `json:"estimate,omitempty"`
	Acceptance []Acceptance      `json:"acceptance,omitempty"`
	// Retries counts the attempts allowed after the first.
	Retries   int       `json:"retries"`
	OnFailure OnFailure `json:"onFailure,omitempty"`
	Undo      string    `json:"undo,omitempty"`
	// ChangesTests says that the task is meant to delete or skip tests, or to change test scripts.
	ChangesTests bool `json:"changesTests,omitempty"`
}

// Condition is about the outcome of a dependency, or else about a topic.
type Condition struct {
	Task ID `json:"task,omitempty"`
	// Is names how the task must have ended: "done", "degraded" or "skipped".
	Is string `json:"is,omitempty"`
	// Says is text that the task's final output must hold.
	Says string `json:"says,omitempty"`
	// Topic must have been published.
	Topic string `json:"topic,omitempty"`
	// Not turns the condition around.
	Not bool `json:"not,omitempty"`
}

// Acceptance is one condition of a task being done. Exactly one field is set.
type Acceptance struct {
	Run      string   `json:"run,omitempty"`
	Contains []string `json:"contains,omitempty"`
	AnyOf    []string `json:"anyOf,omitempty"`
	Judge    string   `json:"judge,omitempty"`
	Manual   string   `json:"manual,omitempty"`
}

// OnFailure says what follows once a task's retries are spent.
type OnFailure string

// The failure branches.
const (
	Escalate   OnFailure = "escalate"
	Degrade    OnFailure = "degrade"
	Compensate OnFailure = "compensate"
	Fail       OnFailure = "fail"
)

// Defaults of a task.
const (
	DefaultRole    = "developer"
	DefaultRetries = 2
	// DefaultEstimate stands in for the estimate of a task that has none.
	DefaultEstimate = 10 * time.Minute
)

// Limits of a plan.
const (
	MaxTasks   = 5000
	maxRetries = 100
	// maxEstimate keeps the longest possible chain within a time.Duration.
	maxEstimate = document.Duration(7 * 24 * time.Hour)
)

// Vocabulary is what a plan may refer to.
type Vocabulary struct {
	// Roles maps each role that can take a task to what it allows.
	Roles     map[string]Role     `json:"roles"`
	Workflows map[string]Workflow `json:"workflows,omitempty"`
	// Goal is the run's. The steps of a workflow refer to it.
	Goal string `json:"-"`
}

// Role is what a plan is checked against for one role.
type Role struct {
	// Paths bounds what the role may change. Empty means anywhere.
	Paths    glob.Set `json:"paths,omitempty"`
	ReadOnly bool     `json:"readOnly,omitempty"`
	Tools    []string `json:"tools,omitempty"`
}
