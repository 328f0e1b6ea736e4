package run

import (
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/glob"
)

// GateSet holds the gates that a commit must pass in order to land, and what is known about them.
type GateSet struct {
	gatespec.Toolchain
	// AllowedFailures names the gates that failed on the base, and that a person has allowed to fail. Such a
	// gate blocks nothing until it has passed once.
	AllowedFailures []string

	baseVerified bool // The gates have run on the base.
	redOnBase    []string
	// neverPassedOnBase names the gates that the base has not passed. A revert returns to the base, so these
	// gates do not block a revert.
	neverPassedOnBase []string
	affectedOnly      bool // The head has passed the gates only for the packages that it affects.
	// lastFull is the last commit of the branch on which the gates ran in full.
	lastFull   change.Commit
	allowRed   bool
	generation int // It increases whenever the gates change, which makes earlier results invalid.
}

func (g *GateSet) regenerated() glob.Set { return slices.Sorted(maps.Keys(g.Regenerate)) }

func (g *GateSet) reopen(earlier Rules, opened Opened) {
	rules := opened.Rules
	g.allowRed = g.allowRed || opened.AllowRed
	if !slices.EqualFunc(earlier.Toolchain.Gates, rules.Toolchain.Gates, gatespec.Gate.Equal) || earlier.FindGates != rules.FindGates {
		g.Gates, g.AllowedFailures, g.baseVerified = rules.Toolchain.Gates, nil, false
		g.generation++
	}
	// The settings replace the known steps. Steps that are found in the repository are only ever added.
	if !rules.FindSetup || !earlier.FindSetup {
		g.Setup = rules.Toolchain.Setup
	}
	if !rules.FindRegenerate || !earlier.FindRegenerate {
		g.Regenerate = rules.Toolchain.Regenerate
	}
	if len(g.redOnBase) > 0 {
		g.redOnBase, g.baseVerified = nil, false
	}
}

func (g *GateSet) allowsFailure(gate string) bool { return slices.Contains(g.AllowedFailures, gate) }

// addFound adds the set-up steps and gates that were found in a commit of the branch.
func (g *GateSet) addFound(found gatespec.Toolchain) {
	known := len(g.Gates)
	g.Toolchain = g.Plus(found)
	for _, gate := range g.Gates[known:] {
		g.neverPassedOnBase = append(g.neverPassedOnBase, gate.Name)
		g.generation++
	}
}

// replace takes the toolchain that came with a merge of the base branch, if one did.
func (g *GateSet) replace(chain *gatespec.Toolchain) {
	if chain != nil {
		g.Toolchain = *chain
		g.generation++
	}
}

// allowFailures makes these gates the only ones that are allowed to fail.
func (g *GateSet) allowFailures(gates []string) {
	gates = slices.Compact(slices.Sorted(slices.Values(gates)))
	if !slices.Equal(gates, g.AllowedFailures) {
		g.AllowedFailures, g.neverPassedOnBase = gates, slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.neverPassedOnBase, gates))))
		g.generation++
	}
}

// FailuresAllowed records a person's permission to go on although these gates fail. The permission is an
// answer to a question, or the flag --allow-red.
type FailuresAllowed struct {
	Gates []string `json:"gates"`
}

func (b FailuresAllowed) apply(s *State, _ Event) {
	s.GateSet.allowFailures(slices.Concat(s.GateSet.AllowedFailures, b.Gates))
	s.GateSet.redOnBase = nil
}

// GateOutcome is how one run of a gate went.
type GateOutcome string

// The outcomes. A gate that fails is suspect, and is run once more. It is flaky if it then passes.
const (
	GatePassed  GateOutcome = "passed"
	GateSuspect GateOutcome = "suspect"
	GateFlaky   GateOutcome = "flaky"
	GateFailed  GateOutcome = "failed"
	// GateCached means that the gate did not run, because it has already passed with the same inputs.
	GateCached GateOutcome = "cached"
)

// GateRan records one run of a gate or an acceptance command.
type GateRan struct {
	Job     JobID         `json:"job"`
	Gate    string        `json:"gate"`
	Outcome GateOutcome   `json:"outcome"`
	Took    time.Duration `json:"took"`
	// ByAgent is true if the job is an attempt, whose agent has called run_gates.
	ByAgent bool `json:"byAgent,omitempty"`
}

func (b GateRan) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (b GateRan) apply(s *State, _ Event) {
	if b.Outcome == GateFlaky && !slices.Contains(s.FlakyGates, b.Gate) {
		s.FlakyGates = append(s.FlakyGates, b.Gate)
	}
	if c := s.candidateFor(b.Job); c != nil && b.Outcome != GatePassed && b.Outcome != GateCached && !s.GateSet.allowsFailure(b.Gate) {
		c.gateFailed = b.Outcome != GateFlaky
	}
}
