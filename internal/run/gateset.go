package run

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
)

// GateSet holds the gates that a commit must pass in order to land, and what is known about them.
type GateSet struct {
	gatespec.Toolchain
	// AllowedFailures names the gates that failed on the base, and that a person has allowed to fail. Such a
	// gate blocks nothing until it has passed once.
	AllowedFailures []string

	baseChecked bool // The gates have run on the base.
	redOnBase   []string
	// neverPassedOnBase names the gates that the base has not passed. A revert returns to the base, so these
	// gates do not block a revert.
	neverPassedOnBase []string
	affectedOnly      bool // The head has passed the gates only for the packages that it affects.
	// lastFull is the last commit of the branch on which the gates ran in full.
	lastFull   change.Commit
	allowRed   bool
	generation int // It increases whenever the gates change, which makes earlier results invalid.
}

func (b *GateSet) regenerated() glob.Set { return slices.Sorted(maps.Keys(b.Regenerate)) }

func (b *GateSet) reopen(earlier Rules, opened Opened) {
	rules := opened.Rules
	b.allowRed = b.allowRed || opened.AllowRed
	if !slices.EqualFunc(earlier.Toolchain.Gates, rules.Toolchain.Gates, gatespec.Gate.Equal) || earlier.FindGates != rules.FindGates {
		b.Gates, b.AllowedFailures, b.baseChecked = rules.Toolchain.Gates, nil, false
		b.generation++
	}
	// The settings replace the known steps. Steps that are found in the repository are only ever added.
	if !rules.FindSetup || !earlier.FindSetup {
		b.Setup = rules.Toolchain.Setup
	}
	if !rules.FindRegenerate || !earlier.FindRegenerate {
		b.Regenerate = rules.Toolchain.Regenerate
	}
	if len(b.redOnBase) > 0 {
		b.redOnBase, b.baseChecked = nil, false
	}
}

// checkBase runs the gates on the branch as it is, so that no agent is blamed for a gate that failed before
// it started.
func (d *decider) checkBase() {
	if !d.GateSet.baseChecked && d.countJobs(is[BaselineStarted]) == 0 && d.gateFree() {
		d.emit("", BaselineStarted{Commit: d.Head, Generation: d.GateSet.generation})
	}
}

// AwaitsBase reports whether agents must wait to start, because the gates have never been tried.
func (s *State) AwaitsBase() bool {
	return s.Rules.BaseFirst && !s.GateSet.baseChecked && len(s.Landings) == 0
}

// BaselineStarted starts a job that runs the gates on the branch's head, without any candidate.
type BaselineStarted struct {
	Commit change.Commit `json:"commit"`
	// LastFull has the same meaning as in [VerifyStarted].
	LastFull   change.Commit `json:"lastFull,omitempty"`
	Generation int           `json:"edition"`
}

func (BaselineStarted) apply(s *State, e Event) { s.startJob(e, Reservation{}) }

// BaselineEnded is the outcome of the gates on the base.
type BaselineEnded struct {
	Job   JobID              `json:"job"`
	Found gatespec.Toolchain `json:"found,omitzero"`
	Red   []string           `json:"red,omitempty"`
	// Evidence is the output of the red gates.
	Evidence string `json:"evidence,omitempty"`
	// Difference is set if the gates seem to fail only because a workspace differs from the user's checkout.
	// It says how, and which setting helps.
	Difference string `json:"difference,omitempty"`
	// FirstBadCommit, if set, is the commit that made the first red gate fail.
	FirstBadCommit change.Commit `json:"culprit,omitempty"`
}

func (b BaselineEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	if order := j.Order.(BaselineStarted); order.Commit != d.Head || order.Generation != d.GateSet.generation {
		d.emit("", JobDropped{Job: j.ID})
		return nil
	}
	ending := d.GateSet.affectedOnly && d.GateSet.baseChecked
	if red := slices.DeleteFunc(slices.Clone(b.Red), d.GateSet.allowsFailure); ending && len(red) > 0 && d.FinalReview.repairs < maxRepairs {
		d.addRepairTask(RepairRound{Job: j.ID, Red: red, FirstBadCommit: b.FirstBadCommit}, b.Evidence)
		return nil
	}
	d.emit("", b)
	switch red := d.GateSet.redOnBase; {
	case len(red) > 0 && ending:
		d.ask(Question{Kind: RedBase, Text: fmt.Sprintf("these gates still fail in full, after %d repairs: %s", maxRepairs, english.List(red)), Evidence: b.Evidence})
	case len(red) > 0 && d.GateSet.allowRed:
		d.emit("", FailuresAllowed{Gates: red})
	case len(red) > 0 && b.Difference != "":
		d.ask(Question{Kind: WorkspaceDiffers, Text: b.Difference, Evidence: b.Evidence})
	case len(red) > 0 && d.FinalReview.repairs > 0:
		d.ask(Question{Kind: RedBase, Text: "these gates fail on the branch as it is: " + english.List(red), Evidence: b.Evidence})
	case len(red) > 0:
		d.ask(Question{Kind: RedBase, Text: "these gates fail on the base, before any task: " + english.List(red), Evidence: b.Evidence})
	case len(d.GateSet.Gates) == 0 && d.Rules.FindGates:
		d.emit("", Notice{Text: "no gates are set or found, so nothing builds or tests the commits: add `gates` to symphony.yaml"})
	}
	return nil
}

func (b BaselineEnded) apply(s *State, _ Event) {
	delete(s.Jobs, b.Job)
	bar := &s.GateSet
	bar.addFound(b.Found)
	bar.lastFull = s.Head
	bar.baseChecked, bar.affectedOnly, bar.redOnBase = true, false, slices.DeleteFunc(slices.Clone(b.Red), bar.allowsFailure)
	bar.allowFailures(slices.DeleteFunc(slices.Clone(b.Red), func(name string) bool { return !bar.allowsFailure(name) }))
	if len(bar.redOnBase) > 0 {
		bar.generation++ // Candidates that failed in the meantime may have failed for the same cause.
	}
}

func (b *GateSet) allowsFailure(gate string) bool { return slices.Contains(b.AllowedFailures, gate) }

// addFound adds the set-up steps and gates that were found in a commit of the branch.
func (b *GateSet) addFound(found gatespec.Toolchain) {
	known := len(b.Gates)
	b.Toolchain = b.Plus(found)
	for _, gate := range b.Gates[known:] {
		b.neverPassedOnBase = append(b.neverPassedOnBase, gate.Name)
		b.generation++
	}
}

// allowFailures makes these gates the only ones that are allowed to fail.
func (b *GateSet) allowFailures(gates []string) {
	gates = slices.Compact(slices.Sorted(slices.Values(gates)))
	if !slices.Equal(gates, b.AllowedFailures) {
		b.AllowedFailures, b.neverPassedOnBase = gates, slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.neverPassedOnBase, gates))))
		b.generation++
	}
}

// FailuresAllowed records a person's permission to go on although these gates fail.
type FailuresAllowed struct {
	Gates []string `json:"gates"`
}

func (b FailuresAllowed) apply(s *State, _ Event) {
	s.GateSet.allowFailures(slices.Concat(s.GateSet.AllowedFailures, b.Gates))
	s.GateSet.redOnBase = nil
}

// GateOutcome is how one run of a gate went.
type GateOutcome string

// A gate that fails is run once more, and is flaky if it then passes.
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
