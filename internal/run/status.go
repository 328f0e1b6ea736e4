package run

import (
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
)

// Status is a run as every view shows it. It shares no memory that the state changes.
type Status struct {
	ID     ID     `json:"id"`
	Goal   string `json:"goal"`
	State  Stage  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Stage is the part of its workflow that the run has come to.
	Stage string `json:"stage,omitempty"`
	// Live is false in a working state if the run's process has died.
	Live     bool      `json:"live"`
	Branch   string    `json:"branch"`
	Base     Commit    `json:"base"`
	BaseName string    `json:"baseName"`
	Head     Commit    `json:"head"`
	Began    time.Time `json:"began"`
	Seconds  float64   `json:"seconds"`
	Account
	Budget    Budget             `json:"budget"`
	Roles     map[string]Account `json:"roles"`
	Tasks     []TaskStatus       `json:"tasks"`
	Queue     []plan.ID          `json:"queue,omitempty"`
	Gates     []string           `json:"gates"`
	RedGates  []string           `json:"redGates,omitempty"`
	Flakes    []string           `json:"flakyGates,omitempty"`
	Questions []Question         `json:"questions,omitempty"`
	Findings  []Finding          `json:"findings,omitempty"`
	Waivers   []Waiver           `json:"waivers,omitempty"`
	Notices   []string           `json:"notices,omitempty"`
	Refusals  []SandboxRefusal   `json:"refusals,omitempty"`
}

// TaskStatus is a task as every view shows it.
type TaskStatus struct {
	ID       plan.ID `json:"id"`
	Role     string  `json:"role"`
	Goal     string  `json:"goal"`
	State    Phase   `json:"state"`
	Attempts int     `json:"attempts"`
	Commit   Commit  `json:"commit,omitempty"`
	Output   string  `json:"output"`
	// Reason says why it ended, or what it waits for.
	Reason   string    `json:"reason,omitempty"`
	Question *Question `json:"question,omitempty"`
	// Worker is the machine of its last attempt, where several share the store.
	Worker string `json:"worker,omitempty"`
	// Work is a commit that holds its files, if they have not landed.
	Work       Commit   `json:"work,omitempty"`
	Files      []string `json:"files,omitempty"`
	Unverified []string `json:"unverified,omitempty"`
	// AffectedOnly says that its commit passed the gates only for the packages that it affects.
	AffectedOnly bool               `json:"affectedOnly,omitempty"`
	Coverage     map[string]float64 `json:"coverage,omitempty"`
	Breaking     []string           `json:"breaking,omitempty"`
	Approach     string             `json:"approach,omitempty"`
	Report       Report             `json:"report,omitzero"`
	Seconds      float64            `json:"seconds"`
	Account
}

// Status returns the run as it stands at the given time.
func (s *State) Status(now time.Time) Status {
	worked := s.workedAt(now)
	status := Status{
		ID: s.ID, Goal: s.Goal, State: s.Stage(), Reason: s.End.Reason, Live: s.Live,
		Branch: s.ID.Branch(), Base: s.Base, BaseName: s.BaseName, Head: s.Head,
		Began: s.Began, Seconds: worked.Seconds(),
		Account: Account{Usage: s.Spend(), Unmetered: s.Ledger.Total.Unmetered}, Budget: s.Rules.Budget, Roles: maps.Clone(s.Ledger.ByRole),
		Tasks: []TaskStatus{}, Gates: []string{}, RedGates: s.Bar.Excused, Flakes: slices.Clone(s.Flakes),
		Questions: slices.Clone(s.Questions), Findings: minor(s.Final.Reviews), Notices: slices.Clone(s.Notices),
		Stage: s.step(), Waivers: slices.Clone(s.Waivers), Refusals: slices.Clone(s.Refusals),
	}
	for _, gate := range s.Bar.Gates {
		status.Gates = append(status.Gates, gate.Name)
	}
	for _, c := range s.Queue {
		status.Queue = append(status.Queue, c.Tasks...)
	}
	landings := map[Commit]Landing{}
	for _, l := range s.Landings {
		landings[l.After] = l
	}
	for _, t := range s.Tasks {
		task := s.taskStatus(t, worked)
		landing := landings[t.Commit]
		task.Unverified, task.AffectedOnly, task.Coverage = landing.Unverified, landing.AffectedOnly, landing.Coverage
		if t.Commit != "" {
			task.Breaking, status.Waivers = t.Work.Breaking, append(status.Waivers, t.Work.Waivers...)
		}
		status.Tasks = append(status.Tasks, task)
		status.Findings = append(status.Findings, minor(t.Reviews)...)
	}
	status.Findings = distinct(status.Findings)
	return status
}

func minor(reviews map[string]Review) (findings []Finding) {
	for _, role := range slices.Sorted(maps.Keys(reviews)) {
		findings = slices.Concat(findings, reviews[role].Minor)
	}
	return findings
}

func (s *State) taskStatus(t *Task, worked time.Duration) TaskStatus {
	status := TaskStatus{
		ID: t.ID, Role: t.Role, Goal: t.Goal, Attempts: t.Attempts, Commit: t.Commit, Output: t.Output, Question: t.Question,
		Worker: t.Worker, Files: t.Files(), Approach: t.Approach, Report: t.Report, Seconds: t.Busy.Seconds(), Account: t.Account,
	}
	status.State, status.Reason = s.Standing(t)
	if j := s.attemptOf(t); j != nil {
		status.Seconds += (worked - j.began).Seconds()
		status.Usage = status.Plus(j.Used)
	}
	if t.Phase != Done && len(t.Files()) > 0 {
		status.Work = t.Work.After
	}
	return status
}

// Standing returns a task's state as people see it, and the reason for it.
func (s *State) Standing(t *Task) (Phase, string) {
	stopped := s.End.Stage == RunCancelled || s.End.Stage == RunFailed
	switch {
	case t.Ended():
		return t.Phase, t.Reason
	case t.Question != nil:
		return Escalated, t.Question.Text
	case t.Attempts == 0:
		return Pending, s.obstacle(t)
	case stopped:
		return Cancelled, "the run stopped before it landed"
	case t.Phase == Pending:
		return Waiting, s.obstacle(t)
	case t.Phase == Ready:
		return Waiting, s.keptOut(s.members(t))
	}
	return t.Phase, ""
}

func (s *State) obstacle(t *Task) string {
	if wait := s.waitOf(t); wait != "" {
		return wait
	}
	if t.leaseWaits > 0 {
		return "waits for its lease"
	}
	if len(t.Setbacks) > 0 {
		return t.Setbacks[len(t.Setbacks)-1].Summary
	}
	return ""
}
