package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

// maxListed is how many tool calls of a task, and messages of a run, are kept.
const maxListed = 500

// History is what has been done for one task, oldest first.
type History struct {
	Jobs      []Job      `json:"jobs"`
	ToolCalls []ToolCall `json:"toolCalls" jsonschema:"The latest 500 calls of team tools. An agent's own tools are in its transcript."`
	Setbacks  []Setback  `json:"setbacks"`

	turnedAway run.JobID
}

// Job is one turn of an agent, or one run of commands. It has a transcript.
type Job struct {
	ID      run.JobID      `json:"id"`
	Time    time.Time      `json:"time"`
	Title   string         `json:"title"`
	Agent   string         `json:"agent,omitempty" jsonschema:"Set if an agent did the job, which then has a brief."`
	Attempt int            `json:"attempt,omitempty" jsonschema:"The task's attempt that the job is, reviews or tests."`
	Outcome report.Outcome `json:"outcome,omitempty" jsonschema:"It is passed, failed, or stopped if there is no verdict on the work. It is absent while the job runs."`
	Gates   []Gate         `json:"gates,omitempty"`
}

// Gate is how one gate went.
type Gate struct {
	Name    string          `json:"name"`
	Outcome run.GateOutcome `json:"outcome"`
	Seconds float64         `json:"seconds"`
}

// ToolCall is a call of a team tool.
type ToolCall struct {
	Time time.Time `json:"time"`
	run.ToolCalled
}

// Setback is a time that a task went back to its agent.
type Setback struct {
	Time time.Time `json:"time"`
	run.Setback
}

// Mail is one message to a task.
type Mail struct {
	Time time.Time `json:"time"`
	To   plan.ID   `json:"to"`
	run.MailSent
}

// Index sorts a run's events by task, so that a task's page does not need to read the whole log.
type Index struct {
	histories map[plan.ID]*History // the run's own under the empty id
	gates     map[run.JobID][]Gate
	ended     map[run.JobID]report.Outcome
	mail      []Mail
	live      bool

	labeller report.JobLabeller
	outcomes report.Outcomes
}

// NewIndex returns the index of a run with no events yet.
func NewIndex() *Index {
	return &Index{histories: map[plan.ID]*History{}, gates: map[run.JobID][]Gate{}, ended: map[run.JobID]report.Outcome{}}
}

// Record adds the run's next event.
func (x *Index) Record(e run.Event) {
	job := Job{ID: run.JobID(e.Seq), Time: e.Time}
	history := x.of(e.Task)
	switch b := e.Body.(type) {
	case run.Opened:
		x.live = true
	case run.Abandoned, run.Ended:
		x.live = false
	case run.AttemptStarted:
		job.Title, job.Agent = fmt.Sprint("attempt ", b.Counted()), b.Agent // The agent has a field of its own.
	case run.RoleAsked:
		job.Agent = b.Agent
	case run.GateRan:
		x.gates[b.Job] = append(x.gates[b.Job], Gate{b.Gate, b.Outcome, b.Took.Seconds()})
	case run.ToolCalled:
		history.ToolCalls = keep(history.ToolCalls, ToolCall{e.Time, b})
	case run.AttemptEnded:
		history.endTurn(b.Job, b.Turn, b.Bill)
	case run.RoleAnswered:
		history.endTurn(b.Job, b.Turn, b.Bill)
	case run.SentBack:
		if n := len(history.Setbacks); n > 0 && b.Cause == run.ProviderFailed && history.Setbacks[n-1].Cause == b.Cause {
			history.Setbacks = history.Setbacks[:n-1] // One entry is enough for a long outage.
		}
		history.Setbacks = append(history.Setbacks, Setback{e.Time, b.Setback})
	case run.MailSent:
		x.mail = keep(x.mail, Mail{e.Time, e.Task, b})
	case run.ChangeWarning:
		x.mail = keep(x.mail, Mail{e.Time, e.Task, run.MailSent{From: run.Symphony, Text: b.Text}})
	}
	for _, label := range x.labeller.Record(e) {
		job := job
		job.Title, job.Attempt = cmp.Or(job.Title, label.Title), label.Attempt
		x.of(label.Task).Jobs = append(x.of(label.Task).Jobs, job)
	}
	if id, outcome := x.outcomes.Record(e); outcome != "" {
		x.ended[id] = outcome
	}
}

// endTurn keeps only the latest of the turns that a provider turned away, so that a long outage adds one job.
func (h *History) endTurn(id run.JobID, turn run.Turn, bill run.Bill) {
	if !run.TurnedAway(turn.Ending, bill) {
		return
	}
	h.Jobs = slices.DeleteFunc(h.Jobs, func(j Job) bool { return j.ID == h.turnedAway })
	if i := slices.IndexFunc(h.Jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
		h.Jobs[i].Title += ", turned away by its provider"
	}
	h.turnedAway = id
}

func keep[T any](items []T, item T) []T { return append(items[max(len(items)+1-maxListed, 0):], item) }

func (x *Index) of(task plan.ID) *History {
	if x.histories[task] == nil {
		x.histories[task] = &History{}
	}
	return x.histories[task]
}

// History returns a task's history. For the empty id it returns the run's own: planning, the gates on the
// base, and the final review.
func (x *Index) History(task plan.ID) History {
	p := cmp.Or(x.histories[task], &History{})
	history := History{Jobs: list(p.Jobs), ToolCalls: list(p.ToolCalls), Setbacks: list(p.Setbacks)}
	for i, j := range history.Jobs {
		if j.Gates, j.Outcome = x.gates[j.ID], x.ended[j.ID]; j.Outcome == "" && !x.live {
			j.Outcome = report.JobStopped // It goes on if the run is resumed.
		}
		history.Jobs[i] = j
	}
	return history
}

// Mail returns the run's latest mail, oldest first.
func (x *Index) Mail() []Mail { return list(x.mail) }
