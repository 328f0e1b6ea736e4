package report

import (
	"maps"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/run"
)

// SummaryFormat is the version of the stored [Summary] and [Status]. Raise it when
// either would come out differently for the same log. A store then makes them again.
const SummaryFormat = 5

// maxListedGoal is how many bytes of a goal a [Summary] has.
const maxListedGoal = 1000

// Unreadable is the state in which lists show a run whose log cannot be read.
const Unreadable run.Status = "unreadable"

// Summary is what lists, metrics and hosts need to know about a run. The summary of
// a run that is not live does not change with time, so the store keeps it.
type Summary struct {
	ID    run.ID     `json:"id"`
	Goal  string     `json:"goal"`
	State run.Status `json:"state"`
	// Error says why the run is [Unreadable]. Only ID, State and Began are known then.
	Error string `json:"error,omitempty"`
	// Stage is the stage of its workflow that the run has reached.
	Stage string `json:"stage,omitempty"`
	Live  bool   `json:"live"`
	// Began and Updated are the times of the first and the last event.
	Began   time.Time `json:"began"`
	Updated time.Time `json:"updated"`
	Seconds float64   `json:"seconds"`

	Cost       run.Account            `json:"cost"`
	CostByRole map[string]run.Account `json:"costByRole"`
	// Unreported is as in [Status].
	Unreported bool `json:"unreported,omitempty"`
	// LastDayCost is what the run spent on the day of its last event, in UTC.
	LastDayCost run.Usage `json:"lastDayCost"`

	// PlannedTasks counts the tasks of the present plan by state, and AllTasks also
	// those that a revision of the plan has dropped.
	PlannedTasks map[run.Phase]int `json:"plannedTasks"`
	AllTasks     map[run.Phase]int `json:"allTasks"`
	// AttemptsByRole counts the attempts that have ended, so that no count ever falls.
	AttemptsByRole map[string]int `json:"attemptsByRole"`
	Events         int64          `json:"events"`
	Landings       int            `json:"landings"`
	// OpenJobs counts the jobs that have no outcome in the log.
	OpenJobs int `json:"openJobs"`
	// These fields are zero unless the run is live. They are as in [Status].
	AgentsWorking int       `json:"agentsWorking"`
	QueueLength   int       `json:"queueLength"`
	Reserved      run.Usage `json:"reserved,omitzero"`
	Pauses        []Pause   `json:"pauses,omitempty"`
	Wait          *Wait     `json:"wait,omitempty"`

	Needs []Need `json:"needs"`
	// Answers counts the answers that people have given.
	Answers int `json:"answers"`
	// ResumeAt is the time from which a host should resume the run. It is zero if no host should.
	ResumeAt time.Time `json:"resumeAt,omitzero"`
}

// Summarize returns the summary of a run at the given time.
func Summarize(s *run.State, now time.Time) Summary {
	summary := Summary{
		ID: s.ID, Goal: english.Shorten(s.Goal, maxListedGoal), State: s.Status(), Stage: workflowStage(s), Live: s.Live,
		Began: s.Began, Updated: s.Now, Seconds: s.WorkedAt(now).Seconds(),
		Cost: s.Spend(), CostByRole: maps.Clone(s.Ledger.ByRole), LastDayCost: s.SharedUsage(s.Now).Spent,
		PlannedTasks: map[run.Phase]int{}, AllTasks: map[run.Phase]int{}, AttemptsByRole: map[string]int{},
		Events: s.Seq, Landings: len(s.Landings), OpenJobs: len(s.Jobs),
		Pauses: pausesOf(s), Wait: waitOf(s, ""),
		Needs: Needs(s), Answers: s.Answers, ResumeAt: resumeAt(s),
	}
	summary.Reserved, summary.Unreported = openTurns(s, anyTurn)
	for _, t := range s.Tasks {
		state, _ := TaskState(s, t)
		summary.AllTasks[state]++
		summary.AttemptsByRole[t.Role] += t.AttemptsMade()
		if latest := t.Latest(); latest.Number > 0 && s.Jobs[latest.Job] != nil {
			summary.AttemptsByRole[t.Role]--
		}
		if !t.Dropped {
			summary.PlannedTasks[state]++
		}
	}
	if s.Live {
		summary.QueueLength = len(s.Queue)
		for _, j := range s.Jobs {
			if j.Reservation.Agent != "" {
				summary.AgentsWorking++
			}
		}
	}
	return summary
}

// resumeAt relies on one fact about [run.State.NeedsResume]: without a new event, its
// answer changes only at the next midnight, when the daily budget starts again.
func resumeAt(s *run.State) time.Time {
	switch midnight := StartOfDay(s.Now).AddDate(0, 0, 1); {
	case !s.Rules.Hosted:
	case s.NeedsResume(s.Now):
		return time.UnixMilli(1).UTC() // At once, even for a host whose clock is behind.
	case s.NeedsResume(midnight):
		return midnight
	}
	return time.Time{}
}

// StartOfDay returns the last midnight in UTC, which is when the daily budget starts again.
func StartOfDay(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }

// DueToResume reports whether a host should resume the run now.
func (s Summary) DueToResume(now time.Time) bool {
	return !s.ResumeAt.IsZero() && !now.Before(s.ResumeAt)
}

// Active reports whether the run is live, waits for a person, or cannot be read.
func (s Summary) Active() bool { return s.Live || len(s.Needs) > 0 || s.State == Unreadable }

// TaskCount returns the number of tasks in the present plan.
func (s Summary) TaskCount() (n int) {
	for _, count := range s.PlannedTasks {
		n += count
	}
	return n
}
