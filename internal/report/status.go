package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Status is a run as every view shows it. Later changes to the state do not affect it. The store keeps it
// for runs that are not live: see [SummaryFormat].
type Status struct {
	ID     run.ID     `json:"id"`
	Goal   string     `json:"goal"`
	State  run.Status `json:"state"`
	Reason string     `json:"reason,omitempty"`
	// Stage is the stage of its workflow that the run has reached.
	Stage string `json:"stage,omitempty"`
	// Live is false in a working state if the run's process has died.
	Live     bool          `json:"live"`
	Branch   string        `json:"branch"`
	Base     change.Commit `json:"base"`
	BaseName string        `json:"baseName"`
	Head     change.Commit `json:"head"`
	Began    time.Time     `json:"began"`
	Seconds  float64       `json:"seconds"`
	run.Account
	// Reserved is set aside for the agents that are working. It is not part of the account.
	Reserved run.Usage `json:"reserved,omitzero"`
	// Unreported is true while a turn has begun and has reported no cost, so that the account lacks that turn.
	Unreported bool    `json:"unreported,omitempty"`
	Pauses     []Pause `json:"pauses,omitempty"`
	// Wait holds the run as a whole. Each task has a wait of its own.
	Wait       *Wait                  `json:"wait,omitempty"`
	Budget     run.Budget             `json:"budget"`
	Roles      map[string]run.Account `json:"roles"`
	Tasks      []TaskStatus           `json:"tasks"`
	Queue      []plan.ID              `json:"queue,omitempty"`
	Gates      []string               `json:"gates"`
	RedGates   []string               `json:"redGates,omitempty"`
	FlakyGates []string               `json:"flakyGates,omitempty"`
	Questions  []run.Question         `json:"questions,omitempty"`
	Findings   []run.Finding          `json:"findings,omitempty"`
	Waivers    []run.Waiver           `json:"waivers,omitempty"`
	Notices    []string               `json:"notices,omitempty"`
	Refusals   []run.SandboxRefusal   `json:"refusals,omitempty"`
	// Directions are all that people have told the run, in order.
	Directions []run.Direction `json:"directions,omitempty"`
	Amendments []Amendment     `json:"amendments,omitempty"`
}

// Abandoned reports whether the run's process died while it worked on the run.
func (s Status) Abandoned() bool {
	return !s.Live && slices.Contains([]run.Status{run.RunPlanning, run.RunExecuting, run.RunReviewing}, s.State)
}

// TaskStatus is a task as every view shows it.
type TaskStatus struct {
	ID       plan.ID       `json:"id"`
	Role     string        `json:"role"`
	Goal     string        `json:"goal"`
	State    run.Phase     `json:"state"`
	Attempts int           `json:"attempts"`
	Commit   change.Commit `json:"commit,omitempty"`
	Output   string        `json:"output"`
	// Group names the tasks that land together with this task.
	Group string `json:"group,omitempty"`
	// Stopped is true if State is working, checking or queued, but no process works on the run.
	Stopped bool `json:"stopped,omitempty"`
	// LeaseHolders are the tasks whose leases the task waits for.
	LeaseHolders []plan.ID `json:"leaseHolders,omitempty"`
	// Reason says why the task ended, what it waits for, or that it works ahead.
	Reason   string        `json:"reason,omitempty"`
	Question *run.Question `json:"question,omitempty"`
	Wait     *Wait         `json:"wait,omitempty"`
	// Ahead lists the unlanded tasks on whose work the task has started. It lands after them.
	Ahead []plan.ID `json:"ahead,omitempty"`
	// Dropped is true if a revised plan no longer has the task. Its state is then cancelled.
	Dropped bool `json:"dropped,omitempty"`
	// TakenBy is the person who has taken the task, as "Name <email>", and Folder is where they work. Both
	// are set until the task is done, or handed back to its agent.
	TakenBy string `json:"takenBy,omitempty"`
	Folder  string `json:"folder,omitempty"`
	// Author is the person who made the latest attempt. It is empty if an agent did.
	Author string `json:"author,omitempty"`
	// Merges names the branch that the task merges into the run's, if it is a merge.
	Merges string `json:"merges,omitempty"`
	// Worker is the machine of the task's last attempt, if several machines share the store.
	Worker string `json:"worker,omitempty"`
	// Work is a commit that holds the task's files, if they have not landed.
	Work       change.Commit `json:"work,omitempty"`
	Files      []string      `json:"files,omitempty"`
	Unverified []string      `json:"unverified,omitempty"`
	// AffectedOnly is set if the task's commit passed the gates only for the packages that it affects.
	AffectedOnly bool               `json:"affectedOnly,omitempty"`
	Coverage     map[string]float64 `json:"coverage,omitempty"`
	Breaking     []string           `json:"breaking,omitempty"`
	Approach     string             `json:"approach,omitempty"`
	Report       run.Report         `json:"report,omitzero"`
	Seconds      float64            `json:"seconds"`
	run.Account
	// Reserved and Unreported are as in [Status], for the task's attempts and reviews.
	Reserved   run.Usage `json:"reserved,omitzero"`
	Unreported bool      `json:"unreported,omitempty"`
}

// People see these states, which are not phases of a task.
const (
	Escalated run.Phase = "escalated" // The task waits for a person.
	Waiting   run.Phase = "waiting"   // The task has had an attempt, and cannot go on yet.
	Taken     run.Phase = "taken"     // A person works on the task, and has not handed it in.
	Dropped   run.Phase = "dropped"   // See [TaskStatus.ShownState].
	Stopped   run.Phase = "stopped"   // See [TaskStatus.ShownState].
)

// ShownState is the state to show to people. It tells a dropped task from one that was cancelled, and a stopped
// task from one that is under way.
func (t TaskStatus) ShownState() run.Phase {
	switch {
	case t.Dropped:
		return Dropped
	case t.Stopped:
		return Stopped
	}
	return t.State
}

// IsStopped reports whether a task's state, as [TaskState] gives it, tells of work that no process is doing.
func IsStopped(s *run.State, state run.Phase) bool {
	return !s.Live && (state == run.Working || state == run.InReview || state == run.Queued)
}

// StatusOf returns the status of a run at the given time.
func StatusOf(s *run.State, now time.Time) Status {
	status := Status{
		ID: s.ID, Goal: s.Goal, State: s.Status(), Reason: stopReason(s), Stage: workflowStage(s), Live: s.Live,
		Branch: s.ID.Branch(), Base: s.Base, BaseName: s.BaseName, Head: s.Head,
		Began: s.Began, Seconds: s.WorkedAt(now).Seconds(),
		Account: s.Spend(), Pauses: pausesOf(s), Wait: waitOf(s, ""),
		Budget: s.Rules.Budget, Roles: spendByRole(s),
		Tasks: []TaskStatus{}, Gates: []string{}, RedGates: s.GateSet.AllowedFailures, FlakyGates: slices.Clone(s.FlakyGates),
		Questions: slices.Clone(s.Questions), Findings: openMinorFindings(s.FinalReview.Reviews), Notices: slices.Clone(s.Notices),
		Waivers: slices.Clone(s.Waivers), Refusals: slices.Clone(s.Refusals),
		Directions: slices.Clone(s.Directions), Amendments: amendmentsOf(s),
	}
	status.Reserved, status.Unreported = openTurns(s, anyTurn)
	for _, gate := range s.GateSet.Gates {
		status.Gates = append(status.Gates, gate.Name)
	}
	for _, c := range s.Queue {
		status.Queue = append(status.Queue, c.Tasks...)
	}
	for _, t := range s.Tasks {
		status.Tasks = append(status.Tasks, TaskStatusOf(s, t, now))
		status.Findings = append(status.Findings, openMinorFindings(t.Latest().Reviews)...)
		if t.Commit != "" {
			status.Waivers = append(status.Waivers, t.Work().Waivers...)
		}
	}
	status.Findings = run.DistinctFindings(status.Findings)
	return status
}

func openMinorFindings(reviews map[string]run.Review) (findings []run.Finding) {
	for _, role := range slices.Sorted(maps.Keys(reviews)) {
		findings = slices.Concat(findings, reviews[role].Minor)
	}
	return findings
}

// TaskStatusOf returns the status of one task at the given time.
func TaskStatusOf(s *run.State, t *run.Task, now time.Time) TaskStatus {
	cost, worked := s.Spent(t, now)
	status := TaskStatus{
		ID: t.ID, Role: t.Role, Goal: t.Goal, Group: t.Group, Attempts: t.AttemptsMade(), Commit: t.Commit, Output: t.Output(), Question: t.Question,
		Worker: t.Worker(), Files: t.Files(), Approach: t.Approach(), Report: t.Report(), Seconds: worked.Seconds(), Account: cost,
		Wait: waitOf(s, t.ID), Ahead: aheadOf(s, t), Dropped: t.Dropped, Folder: folderOf(t), Author: t.Latest().Author.Person,
	}
	if t.Takeover != nil {
		status.TakenBy = t.Takeover.By
	}
	if t.Merge != nil {
		status.Merges = t.Merge.Name
	}
	status.State, status.Reason = TaskState(s, t)
	if status.Stopped = IsStopped(s, status.State); status.State == run.Pending || status.State == Waiting {
		status.LeaseHolders = s.LeaseHolders(t)
	}
	status.Reserved, status.Unreported = openTurns(s, func(j *run.Job) bool { return j.Task == t.ID })
	if t.Phase != run.Done && len(t.Files()) > 0 {
		status.Work = t.Work().After
	}
	if landed := t.LastEnded(); t.Commit != "" {
		status.Breaking = landed.Work.Breaking
		status.Unverified, status.AffectedOnly, status.Coverage = landed.Gates.Red, landed.Gates.AffectedOnly, landed.Gates.Coverage
	}
	return status
}

// folderOf returns the folder of a task that a person has taken, or "".
func folderOf(t *run.Task) string {
	if t.Takeover == nil || t.Takeover.Folder == nil {
		return ""
	}
	return t.Takeover.Folder.Path
}

// TaskState returns a task's state as people see it, and the reason for that state.
func TaskState(s *run.State, t *run.Task) (run.Phase, string) {
	switch {
	case t.Ended():
		return t.Phase, t.Reason
	case t.Question != nil && AwaitsSubmission(*t.Question):
		return Taken, t.Question.Text
	case t.Question != nil:
		return Escalated, t.Question.Text
	case t.Takeover != nil && t.Takeover.Submission == nil && t.Phase == run.Pending:
		return Taken, "a person has taken it"
	case t.AttemptCount() == 0 && t.Phase == run.Pending:
		return run.Pending, s.WhyPending(t)
	case s.End.Status == run.RunCancelled || s.End.Status == run.RunFailed:
		return run.Cancelled, "the run stopped before it landed"
	case t.Phase == run.Pending:
		return Waiting, s.WhyPending(t)
	case t.Phase == run.Ready:
		return Waiting, s.WhyNotQueued(t)
	}
	switch ahead := english.List(aheadOf(s, t)); {
	case ahead == "":
		return t.Phase, ""
	case t.Phase == run.Working:
		return t.Phase, "works ahead, on the unlanded work of " + ahead
	default:
		return t.Phase, "it lands after " + ahead + ", whose work it builds on"
	}
}

// aheadOf returns the unlanded tasks that a task's present attempt or finished work builds on.
func aheadOf(s *run.State, t *run.Task) []plan.ID {
	if t.Ended() || t.Phase == run.Pending {
		return nil
	}
	return s.LandsAfter(t)
}

// workflowStage returns the stage that the run has reached: that of its first task which has not ended.
// If that task only waits for its group, it is the stage of the member that the group waits for.
func workflowStage(s *run.State) string {
	for _, t := range s.Tasks {
		if t.Ended() || t.Stage == "" {
			continue
		}
		if t.Phase == run.Ready || t.Phase == run.Queued {
			members := s.GroupOf(t)
			at := slices.IndexFunc(members, func(m *run.Task) bool { return m.Phase != t.Phase })
			if at < 0 {
				at = len(members) - 1
			}
			return cmp.Or(members[at].Stage, t.Stage)
		}
		return t.Stage
	}
	return ""
}
