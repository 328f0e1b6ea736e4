package report

import (
	"slices"

	"github.com/symphony/symphony/internal/run"
)

// Outcome is how a job ended.
type Outcome string

// The outcomes.
const (
	JobPassed Outcome = "passed"
	// JobFailed means that the job ended against the work: a gate, a check or a reviewer found a fault, or the
	// agent of an attempt or a plan failed.
	JobFailed Outcome = "failed"
	// JobStopped means that the job ended with no verdict on the work.
	JobStopped Outcome = "stopped"
)

func failedIf(fault bool) Outcome {
	if fault {
		return JobFailed
	}
	return JobPassed
}

// Outcomes finds the outcomes of the jobs that have a transcript. The zero value is ready for a log's first event.
type Outcomes struct {
	// turn is the latest event that ended an agent's turn, until the rules have given their verdict on that turn. They
	// do so in the same decision.
	turn run.Event
	// planners are the jobs that have asked for a plan.
	planners []run.JobID
}

// Record takes the log's next event, and returns the job whose outcome it tells. The outcome is empty if there is
// none. A later event with the same time may correct the outcome of an agent's turn.
func (o *Outcomes) Record(e run.Event) (run.JobID, Outcome) {
	switch b := e.Body.(type) {
	case run.RoleAsked:
		if b.Verdict.Kind == run.FromPlanner {
			o.planners = append(o.planners, run.JobID(e.Seq))
		}
	case run.AttemptEnded:
		o.turn = e
		return b.Job, outcomeOfTurn(b.Turn)
	case run.RoleAnswered:
		if o.turn = e; slices.Contains(o.planners, b.Job) {
			return b.Job, outcomeOfTurn(b.Turn)
		}
		return b.Job, JobStopped // until its answer has been read
	case run.VerifyEnded:
		return b.Job, failedIf(b.Setback != nil)
	case run.BaselineEnded:
		return b.Job, failedIf(len(b.Red) > 0)
	case run.RepairRound:
		return b.Job, JobFailed
	case run.UndoEnded:
		return b.Job, failedIf(b.Failure != "")
	case run.JobDropped:
		return b.Job, JobStopped
	case run.EarlyStartFailed:
		return b.Job, JobStopped
	case run.JobFailed:
		if !b.Repeat {
			return b.Job, JobStopped
		}
	}
	if e.Task != o.turn.Task || !e.Time.Equal(o.turn.Time) {
		return 0, ""
	}
	job, outcome := o.verdictOnTurn(e.Body)
	if outcome != "" {
		o.turn = run.Event{}
	}
	return job, outcome
}

func outcomeOfTurn(turn run.Turn) Outcome {
	switch turn.Ending {
	case run.Finished:
		return JobPassed
	case run.Errored, run.TimedOut:
		return JobFailed
	default:
		return JobStopped
	}
}

// builtInChecks are the causes for which the rules send finished work back before anyone reviews it.
var builtInChecks = []run.Cause{run.FailedCheck, run.OutOfBounds, run.NoChange, run.LeftBehind, run.Unaccepted, run.Infeasible}

// verdictOnTurn returns the outcome that an event gives to the turn that has just ended, if any.
func (o *Outcomes) verdictOnTurn(event run.Body) (run.JobID, Outcome) {
	switch turn := o.turn.Body.(type) {
	case run.AttemptEnded:
		switch b := event.(type) {
		case run.Submitted:
			return turn.Job, JobPassed
		case run.SentBack:
			if slices.Contains(builtInChecks, b.Cause) {
				return turn.Job, JobFailed
			}
		}
	case run.RoleAnswered:
		switch b := event.(type) {
		case run.Reviewed:
			return turn.Job, failedIf(slices.ContainsFunc(b.Findings, func(f run.Finding) bool { return f.Severity == run.MustFix }))
		case run.VerdictPassed:
			return turn.Job, JobPassed
		case run.SentBack:
			if b.Cause == run.Unaccepted { // by a judge
				return turn.Job, JobFailed
			}
		case run.AnswerUnusable:
			if b.Verdict.Kind == run.FromPlanner && !b.Crash {
				return turn.Job, JobFailed
			}
		}
	}
	return 0, ""
}
