package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// Reservation sets aside a part of the budget for one turn of an agent.
type Reservation struct {
	Role     string `json:"role"`
	Agent    string `json:"agent"`
	Reserved Usage  `json:"reserved,omitzero"`
	// InsteadOf names the agent whose turn this is, if Agent takes the turn as its fallback.
	InsteadOf string `json:"insteadOf,omitempty"`
	// Probe is true if Agent is paused, so that the turn shows whether its provider answers again.
	Probe bool `json:"probe,omitempty"`
}

// expectedCost returns how much to reserve for an agent's next turn: the highest cost so far or, until a cost is
// known, a tenth of the budget. Nothing is reserved for an unmetered agent that has never reported a cost.
func (s *State) expectedCost(agent string, highest Usage) Usage {
	if slices.Contains(s.Rules.Unmetered, agent) && !s.Ledger.Reporting[agent] {
		return Usage{}
	}
	reserved := highest
	if reserved.Tokens == 0 {
		reserved.Tokens = s.Rules.Budget.Tokens / 10
	}
	if reserved.USD == 0 {
		reserved.USD = s.Rules.Budget.USD / 10
	}
	return reserved
}

// reserve reserves the budget for one turn on a task, if the wanted agent or a fallback may start now.
func (d *decider) reserve(task plan.ID, role, wanted string, highest Usage) (Reservation, bool) {
	agent, available := d.chooseAgent(wanted, task)
	reservation := Reservation{Role: role, Agent: agent, Reserved: d.expectedCost(agent, highest), Probe: d.PauseOf(agent) != nil}
	if agent != wanted {
		reservation.InsteadOf = wanted
	}
	committed := d.committed().Plus(reservation.Reserved)
	const tooLittle = "which leaves too little for another attempt"
	spent, limit := d.Spend(), d.Rules.Budget
	switch {
	case !available && d.allDenied(wanted):
		d.blockers.denial = true
	case d.outOfTime():
		d.blockers.budget = d.outOfTimeReason()
	case spent.Tokens >= limit.Tokens || committed.Tokens > limit.Tokens:
		d.blockers.budget = fmt.Sprintf("%d of the budget of %d tokens are spent, %s: raise budget.tokens in symphony.yaml", spent.Tokens, limit.Tokens, tooLittle)
	case limit.USD > 0 && (spent.USD >= limit.USD || committed.USD > limit.USD):
		d.blockers.budget = fmt.Sprintf("%s of the budget of %s is spent, %s: raise budget.usd in symphony.yaml", english.Dollars(spent.USD), english.Dollars(limit.USD), tooLittle)
	case !available:
		d.blockers.backoff = true
	default:
		return reservation, d.slotGranted(reservation.Reserved)
	}
	return Reservation{}, false
}

// committed returns what has been spent, or is set aside for the working agents.
func (s *State) committed() Usage { return s.Spend().Usage.Plus(s.Reserved()) }

// hasBudgetFor reports whether the budget that is not committed covers that many attempts by an agent.
func (s *State) hasBudgetFor(attempts int, agent string) bool {
	cost, committed, limit := s.expectedCost(agent, s.Ledger.HighestAttemptCost), s.committed(), s.Rules.Budget
	return committed.Tokens+int64(attempts)*cost.Tokens <= limit.Tokens && (limit.USD == 0 || committed.USD+float64(attempts)*cost.USD <= limit.USD)
}

// Reserved returns what is set aside for the working agents, beyond what they have spent so far.
func (s *State) Reserved() (reserved Usage) {
	for _, j := range s.OpenTurns() {
		reserved = reserved.Plus(j.StillReserved())
	}
	return reserved
}

// StillReserved returns what is set aside for the job's agent, beyond what it has spent so far.
func (j *Job) StillReserved() Usage {
	held := j.Reservation.Reserved
	return Usage{Tokens: max(held.Tokens-j.Used.Tokens, 0), USD: max(held.USD-j.Used.USD, 0)}
}

func (s *State) budgetSpent() bool {
	spent, limit := s.Spend(), s.Rules.Budget
	return spent.Tokens >= limit.Tokens || limit.USD > 0 && spent.USD >= limit.USD || s.slot.refusal != ""
}

// enforceBudget stops all jobs when the time budget is spent. When the tokens or the money are spent, it
// stops only the agents, so that work which is already paid for can still land.
func (d *decider) enforceBudget() {
	if d.outOfTime() && (!d.allTasksFinished() || len(d.Jobs) > 0) {
		d.halt(RunPaused, d.outOfTimeReason())
	} else if d.budgetSpent() {
		d.stopJobs(KeepResult, runsAgent)
	}
}

func (d *decider) outOfTime() bool {
	return d.WorkedAt(d.now) >= time.Duration(d.Rules.Budget.Time)
}

func (s *State) outOfTimeReason() string {
	return fmt.Sprintf("the time budget of %s is spent: raise budget.time in symphony.yaml", s.Rules.Budget.Time)
}
