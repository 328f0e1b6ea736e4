package run

import (
	"fmt"
	"slices"
	"time"
)

// Hire is the engagement of an agent for one turn, with its share of the budget.
type Hire struct {
	Role     string `json:"role"`
	Agent    string `json:"agent"`
	Reserved Usage  `json:"reserved,omitzero"`
}

// Bill is what one turn is charged.
type Bill struct {
	Usage
	// Unknown says that the agent did not report it all.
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
	// Dearest is the most that one turn has reported.
	Dearest Usage
	// Reporting holds the agents that have reported a cost.
	Reporting map[string]bool
}

func larger(a, b Usage) Usage { return Usage{Tokens: max(a.Tokens, b.Tokens), USD: max(a.USD, b.USD)} }

func bill(j *Job, turn Turn) Bill {
	known := j.Used
	if turn.Usage != nil {
		known = larger(known, *turn.Usage)
	}
	switch ending := turn.Ending; {
	case turn.Usage != nil && ending != Crashed, ending == RateLimited, ending == Denied:
		return Bill{Usage: known}
	case ending == Finished:
		return Bill{Usage: known, Unknown: true}
	default: // It died without a full report.
		return Bill{Usage: larger(known, j.Hire.Reserved), Unknown: true}
	}
}

// settle ends a job that ran an agent.
func (s *State) settle(j *Job, turn Turn, b Bill) {
	delete(s.Jobs, j.ID)
	ledger := &s.Ledger
	ledger.Total, ledger.ByRole[j.Hire.Role] = ledger.Total.plus(b), ledger.ByRole[j.Hire.Role].plus(b)
	if t := s.byID[j.Task]; t != nil {
		t.Account = t.Account.plus(b)
	}
	if turn.Usage != nil {
		ledger.Dearest, ledger.Reporting[j.Hire.Agent] = larger(ledger.Dearest, *turn.Usage), true
	}
	if turn.Ending == Finished || turn.Ending == Errored {
		s.unthrottle(j)
	}
}

// reservation is what an agent's next turn is expected to cost at most.
func (s *State) reservation(agent string) Usage {
	if slices.Contains(s.Rules.Unmetered, agent) && !s.Ledger.Reporting[agent] {
		return Usage{}
	}
	reserved := s.Ledger.Dearest
	if reserved.Tokens == 0 {
		reserved.Tokens = s.Rules.Budget.Tokens / 10
	}
	if reserved.USD == 0 {
		reserved.USD = s.Rules.Budget.USD / 10
	}
	return reserved
}

// hire reserves the budget for one turn, if the agent may start now.
func (d *decider) hire(role, agent string) (Hire, bool) {
	if !d.available(agent) {
		return Hire{}, false
	}
	hire := Hire{Role: role, Agent: agent, Reserved: d.reservation(agent)}
	committed := d.Ledger.Total.Plus(hire.Reserved)
	for _, j := range d.jobsWhere(runsAgent) {
		committed = committed.Plus(larger(j.Hire.Reserved, j.Used))
	}
	limit := d.Rules.Budget
	if d.exhausted() || committed.Tokens > limit.Tokens || limit.USD > 0 && committed.USD > limit.USD {
		d.unaffordable = true
		return Hire{}, false
	}
	return hire, true
}

// Spend is what has been billed, and what working agents have reported so far.
func (s *State) Spend() Usage {
	spent := s.Ledger.Total.Usage
	for _, j := range s.jobsWhere(runsAgent) {
		spent = spent.Plus(j.Used)
	}
	return spent
}

func (s *State) exhausted() bool {
	spent, limit := s.Spend(), s.Rules.Budget
	return spent.Tokens >= limit.Tokens || limit.USD > 0 && spent.USD >= limit.USD
}

// enforceBudget stops everything when time is up. When tokens or money are, it
// stops only agents: work that is paid for may still land.
func (d *decider) enforceBudget() {
	d.unaffordable = false
	limit := d.Rules.Budget.Time
	if d.Worked+d.now.Sub(d.Now) >= time.Duration(limit) && (!d.complete() || len(d.Jobs) > 0) {
		d.halt(RunPaused, fmt.Sprintf("the time budget of %s is spent: raise budget.time in symphony.yaml", limit))
	} else if d.exhausted() {
		d.stopJobs(Halt, runsAgent)
	}
}

func (s *State) shortfall() string {
	spent, limit := s.Spend(), s.Rules.Budget
	if limit.USD > 0 && spent.USD+max(s.Ledger.Dearest.USD, limit.USD/10) >= limit.USD {
		return fmt.Sprintf("$%.2f of the budget of $%.2f is spent, which leaves too little for another attempt: raise budget.usd in symphony.yaml", spent.USD, limit.USD)
	}
	return fmt.Sprintf("%d of the budget of %d tokens are spent, which leaves too little for another attempt: raise budget.tokens in symphony.yaml", spent.Tokens, limit.Tokens)
}

// Spent is a working agent's running total.
type Spent struct {
	Job   JobID `json:"job"`
	Usage Usage `json:"usage"`
}

func (b Spent) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err == nil {
		d.emit(j.Task, b)
	}
	return err
}

func (b Spent) apply(s *State, _ Event) {
	j := s.Jobs[b.Job]
	j.Used = larger(j.Used, b.Usage)
}
