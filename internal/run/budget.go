package run

import (
	"fmt"
	"slices"
	"time"
)

// Reservation sets aside a part of the budget for one turn of an agent.
type Reservation struct {
	Role     string `json:"role"`
	Agent    string `json:"agent"`
	Reserved Usage  `json:"reserved,omitzero"`
}

// Bill is what one turn is charged.
type Bill struct {
	Usage
	// Unknown is true if the agent did not report all that it spent.
	Unknown bool `json:"unknown,omitempty"`
}

// Account is a sum of bills.
type Account struct {
	Usage
	// Unmetered counts the turns whose real cost is not known.
	Unmetered int `json:"unmeteredTurns,omitempty"`
}

func (a Account) plus(b Bill) Account {
	a.Usage = a.Plus(b.Usage)
	if b.Unknown {
		a.Unmetered++
	}
	return a
}

// Ledger is what a run has spent.
type Ledger struct {
	Total  Account
	ByRole map[string]Account
	// HighestAttemptCost is the highest cost that one attempt has reported. HighestAnswerCost is the highest
	// that one planner, judge or reviewer has reported.
	HighestAttemptCost, HighestAnswerCost Usage
	// Reporting holds the agents that have reported a cost.
	Reporting map[string]bool

	byDay map[day]Usage
}

func larger(a, b Usage) Usage { return Usage{Tokens: max(a.Tokens, b.Tokens), USD: max(a.USD, b.USD)} }

// reported returns the cost that the agent of a job has reported.
func reported(j *Job, turn Turn) Usage {
	switch {
	case turn.Usage == nil:
		return j.Used
	case turn.Ending == Crashed:
		return larger(j.Used, *turn.Usage)
	}
	return *turn.Usage // The final figure replaces the running totals, which may have been estimates.
}

func bill(j *Job, turn Turn) Bill {
	known := reported(j, turn)
	switch ending := turn.Ending; {
	case turn.Usage != nil && ending != Crashed, ending == RateLimited, ending == Denied:
		return Bill{Usage: known}
	case ending == Finished:
		return Bill{Usage: known, Unknown: true}
	default: // The agent died without a full report, so it is charged at least its reservation.
		return Bill{Usage: larger(known, j.Reservation.Reserved), Unknown: true}
	}
}

// endAgentJob removes a job that ran an agent, and charges its bill.
func (s *State) endAgentJob(j *Job, turn Turn, b Bill) {
	delete(s.Jobs, j.ID)
	s.charge(j, b)
	if usage := reported(j, turn); usage != (Usage{}) {
		highest := &s.Ledger.HighestAnswerCost
		if is[AttemptStarted](j) {
			highest = &s.Ledger.HighestAttemptCost
		}
		*highest, s.Ledger.Reporting[j.Reservation.Agent] = larger(*highest, usage), true
	}
	if turn.Ending == Finished || turn.Ending == Errored {
		s.unthrottle(j)
	}
}

func (s *State) charge(j *Job, b Bill) {
	ledger := &s.Ledger
	ledger.Total, ledger.ByRole[j.Reservation.Role] = ledger.Total.plus(b), ledger.ByRole[j.Reservation.Role].plus(b)
	ledger.byDay[dayOf(s.Now)] = ledger.byDay[dayOf(s.Now)].Plus(b.Usage)
	if t := s.byID[j.Task]; t != nil {
		t.Latest().Cost = t.Latest().Cost.plus(b)
	}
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

// reserve reserves the budget for one turn, if the agent may start now.
func (d *decider) reserve(role, agent string, highest Usage) (Reservation, bool) {
	if !d.available(agent) {
		return Reservation{}, false
	}
	reservation := Reservation{Role: role, Agent: agent, Reserved: d.expectedCost(agent, highest)}
	committed := d.Ledger.Total.Plus(reservation.Reserved)
	for _, j := range d.jobsWhere(runsAgent) {
		committed = committed.Plus(larger(j.Reservation.Reserved, j.Used))
	}
	const tooLittle = "which leaves too little for another attempt"
	spent, limit := d.Spend(), d.Rules.Budget
	switch {
	case d.outOfTime():
		d.blockers.budget = d.outOfTimeReason()
	case spent.Tokens >= limit.Tokens || committed.Tokens > limit.Tokens:
		d.blockers.budget = fmt.Sprintf("%d of the budget of %d tokens are spent, %s: raise budget.tokens in symphony.yaml", spent.Tokens, limit.Tokens, tooLittle)
	case limit.USD > 0 && (spent.USD >= limit.USD || committed.USD > limit.USD):
		d.blockers.budget = fmt.Sprintf("$%.2f of the budget of $%.2f is spent, %s: raise budget.usd in symphony.yaml", spent.USD, limit.USD, tooLittle)
	default:
		return reservation, d.slotGranted(reservation.Reserved)
	}
	return Reservation{}, false
}

// Spend returns what has been billed, plus what working agents have reported so far.
func (s *State) Spend() Usage {
	spent := s.Ledger.Total.Usage
	for _, j := range s.jobsWhere(runsAgent) {
		spent = spent.Plus(j.Used)
	}
	return spent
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

// UsageReported records a working agent's running total.
type UsageReported struct {
	Job   JobID `json:"job"`
	Usage Usage `json:"usage"`
}

func (b UsageReported) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (b UsageReported) apply(s *State, _ Event) {
	j := s.Jobs[b.Job]
	j.Used = b.Usage
	if j.Used != (Usage{}) {
		s.unthrottle(j) // The provider answers again, so other tasks need not wait for this turn to end.
	}
}
