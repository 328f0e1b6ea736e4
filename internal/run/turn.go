package run

// Turn is the result of running an agent once.
type Turn struct {
	Ending Ending `json:"ending"`
	// Detail says what went wrong, and how to fix it if that is known.
	Detail string `json:"detail,omitempty"`
	// Output is the agent's final answer.
	Output string `json:"output,omitempty"`
	Report Report `json:"report,omitzero"`
	// Usage is nil when the agent did not say what it spent.
	Usage *Usage `json:"usage,omitempty"`
	// Session lets a later attempt continue the conversation.
	Session string `json:"session,omitempty"`
	// Patch is a change that a remote agent finished while Symphony was not running, so no workspace has it.
	// It is not logged.
	Patch string `json:"-"`
}

// Ending is how a turn ended. Each ending is retried differently.
type Ending string

// The endings of a turn.
const (
	Finished    Ending = "finished"     // the agent says that it is done
	Errored     Ending = "errored"      // the agent gave up or failed
	TimedOut    Ending = "timed-out"    // it passed a deadline
	Crashed     Ending = "crashed"      // it, or Symphony, died in the middle
	Stopped     Ending = "stopped"      // Symphony asked it to stop
	RateLimited Ending = "rate-limited" // its provider asked it to try later
	Denied      Ending = "denied"       // the key, model or billing is wrong, which only a person can fix
)

// Usage is what an agent spent. Tokens are input plus output, without cache reads.
type Usage struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{Tokens: u.Tokens + v.Tokens, USD: u.USD + v.USD}
}

// Report is an agent's own account of its work.
type Report struct {
	Summary      string   `json:"summary,omitempty"`
	Why          string   `json:"why,omitempty"`
	Dependencies []string `json:"dependencies,omitempty"`
	Risks        []string `json:"risks,omitempty"`
}
