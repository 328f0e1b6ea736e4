package run

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/glob"
)

// Toolchain is how a tree is prepared and verified.
type Toolchain struct {
	Setup []SetupStep `json:"setup,omitempty"`
	Gates []Gate      `json:"gates,omitempty"`
	// Regenerate maps a pattern to the command that rebuilds its files.
	Regenerate map[string]string `json:"regenerate,omitempty"`
	// Flaws are those of the found gates, for a person to read.
	Flaws []Flaw `json:"flaws,omitempty"`
}

// SetupStep is a command that prepares a workspace.
type SetupStep struct {
	Run    string   `json:"run"`
	Inputs glob.Set `json:"inputs,omitempty"`
}

// Plus returns t with whatever of more it lacks. Nothing is ever taken away, so
// an agent cannot shed a gate by deleting what it was found from.
func (t Toolchain) Plus(more Toolchain) Toolchain {
	sum := Toolchain{Setup: slices.Clone(t.Setup), Gates: slices.Clone(t.Gates), Regenerate: map[string]string{}}
	for _, step := range more.Setup {
		if !slices.ContainsFunc(t.Setup, func(s SetupStep) bool { return s.Run == step.Run }) {
			sum.Setup = append(sum.Setup, step)
		}
	}
	for _, gate := range more.Gates {
		if i := slices.IndexFunc(t.Gates, func(g Gate) bool { return g.Name == gate.Name || g.Run == gate.Run }); i < 0 {
			sum.Gates = append(sum.Gates, gate)
		} else if len(gate.Rewrites) > 0 && gate.Found { // The branch may have gained a generated file.
			added := slices.DeleteFunc(slices.Clone(gate.Rewrites), func(file string) bool { return slices.Contains(t.Gates[i].Rewrites, file) })
			sum.Gates[i].Rewrites = slices.Concat(t.Gates[i].Rewrites, added)
		}
	}
	maps.Copy(sum.Regenerate, more.Regenerate)
	maps.Copy(sum.Regenerate, t.Regenerate)
	return sum
}

// Bar is what a commit must clear to land.
type Bar struct {
	Toolchain
	// Excused names gates that were red on the base, by a person's leave. Each
	// blocks nothing until it first passes.
	Excused []string

	checked bool // the gates have run on the base
	red     []string
	// unproven names the gates that the base has not passed. A revert returns to
	// the base, so they cannot hold it up.
	unproven []string
	partial  bool // the head has passed the gates only for what it affects
	// lastFull is the last commit of the branch on which the gates ran in full.
	lastFull Commit
	allowRed bool
	edition  int // rises with each change that outdates a verdict
}

func (b *Bar) regenerated() glob.Set { return slices.Sorted(maps.Keys(b.Regenerate)) }

func (b *Bar) reopen(earlier Rules, opened Opened) {
	rules := opened.Rules
	b.allowRed = b.allowRed || opened.AllowRed
	if !slices.EqualFunc(earlier.Toolchain.Gates, rules.Toolchain.Gates, Gate.equal) || earlier.FindGates != rules.FindGates {
		b.Gates, b.Excused, b.checked = rules.Toolchain.Gates, nil, false
		b.edition++
	}
	// Settings replace what was known; what is found only adds to it.
	if !rules.FindSetup || !earlier.FindSetup {
		b.Setup = rules.Toolchain.Setup
	}
	if !rules.FindRegenerate || !earlier.FindRegenerate {
		b.Regenerate = rules.Toolchain.Regenerate
	}
	if len(b.red) > 0 {
		b.red, b.checked = nil, false
	}
}

// checkBase runs the gates on the branch as it is, so that no agent is blamed
// for a gate that was red before it began.
func (d *decider) checkBase() {
	if !d.Bar.checked && d.countJobs(is[BaselineStarted]) == 0 && d.gateFree() {
		d.emit("", BaselineStarted{Commit: d.Head, Edition: d.Bar.edition})
	}
}

// AwaitsBase says that no agent may start yet, since the gates have never been tried.
func (s *State) AwaitsBase() bool { return s.Rules.BaseFirst && !s.Bar.checked && len(s.Landings) == 0 }

// BaselineStarted orders the gates run on a commit that no task made.
type BaselineStarted struct {
	Commit Commit `json:"commit"`
	// LastFull is as in [VerifyStarted].
	LastFull Commit `json:"lastFull,omitempty"`
	Edition  int    `json:"edition"`
}

func (BaselineStarted) apply(s *State, e Event) { s.begin(e, Hire{}) }

// BaselineEnded is the outcome of the gates on the base.
type BaselineEnded struct {
	Job   JobID     `json:"job"`
	Found Toolchain `json:"found,omitzero"`
	Red   []string  `json:"red,omitempty"`
	// Evidence is the output of the red gates.
	Evidence string `json:"evidence,omitempty"`
	// Difference, if set, says how a workspace seems to be the cause, and what to set.
	Difference string `json:"difference,omitempty"`
	// Culprit, if set, is the commit that made the first of them fail.
	Culprit Commit `json:"culprit,omitempty"`
}

func (b BaselineEnded) decide(d *decider) error {
	j, err := d.job(b.Job)
	if err != nil {
		return err
	}
	if order := j.Order.(BaselineStarted); order.Commit != d.Head || order.Edition != d.Bar.edition {
		d.emit("", JobDropped{Job: j.ID})
		return nil
	}
	ending := d.Bar.partial && d.Bar.checked
	if red := slices.DeleteFunc(slices.Clone(b.Red), d.Bar.excuses); ending && len(red) > 0 && d.Final.repairs < maxRepairs {
		d.repair(RepairRound{Job: j.ID, Red: red, Culprit: b.Culprit}, b.Evidence)
		return nil
	}
	d.emit("", b)
	switch red := d.Bar.red; {
	case len(red) > 0 && ending:
		d.ask(Question{Kind: RedBase, Text: fmt.Sprintf("these gates still fail in full, after %d repairs: %s", maxRepairs, List(red)), Evidence: b.Evidence})
	case len(red) > 0 && d.Bar.allowRed:
		d.emit("", Excused{Gates: red})
	case len(red) > 0 && b.Difference != "":
		d.ask(Question{Kind: Unfaithful, Text: b.Difference, Evidence: b.Evidence})
	case len(red) > 0 && d.Final.repairs > 0:
		d.ask(Question{Kind: RedBase, Text: "these gates fail on the branch as it is: " + List(red), Evidence: b.Evidence})
	case len(red) > 0:
		d.ask(Question{Kind: RedBase, Text: "these gates fail on the base, before any task: " + List(red), Evidence: b.Evidence})
	case len(d.Bar.Gates) == 0 && d.Rules.FindGates:
		d.emit("", Notice{Text: "no gates are set or found, so nothing builds or tests the commits: add `gates` to symphony.yaml"})
	}
	return nil
}

func (b BaselineEnded) apply(s *State, _ Event) {
	delete(s.Jobs, b.Job)
	bar := &s.Bar
	bar.adopt(b.Found)
	bar.lastFull = s.Head
	bar.checked, bar.partial, bar.red = true, false, slices.DeleteFunc(slices.Clone(b.Red), bar.excuses)
	bar.excuse(slices.DeleteFunc(slices.Clone(b.Red), func(name string) bool { return !bar.excuses(name) }))
	if len(bar.red) > 0 {
		bar.edition++ // What failed meanwhile may have failed for the same cause.
	}
}

func (b *Bar) excuses(gate string) bool { return slices.Contains(b.Excused, gate) }

// adopt adds what was found in a commit of the branch.
func (b *Bar) adopt(found Toolchain) {
	known := len(b.Gates)
	b.Toolchain = b.Plus(found)
	for _, gate := range b.Gates[known:] {
		b.unproven = append(b.unproven, gate.Name)
		b.edition++
	}
}

// excuse makes these the excused gates, and ends the excuse of every other.
func (b *Bar) excuse(gates []string) {
	gates = slices.Compact(slices.Sorted(slices.Values(gates)))
	if !slices.Equal(gates, b.Excused) {
		b.Excused, b.unproven = gates, slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.unproven, gates))))
		b.edition++
	}
}

// Excused records leave to go on although these gates are red.
type Excused struct {
	Gates []string `json:"gates"`
}

func (b Excused) apply(s *State, _ Event) {
	s.Bar.excuse(slices.Concat(s.Bar.Excused, b.Gates))
	s.Bar.red = nil
}

// GateOutcome is how one run of a gate went.
type GateOutcome string

// A gate that fails is run once more, and is flaky if it then passes.
const (
	GatePassed  GateOutcome = "passed"
	GateSuspect GateOutcome = "suspect"
	GateFlaky   GateOutcome = "flaky"
	GateFailed  GateOutcome = "failed"
	// GateCached did not run, since it has passed on all the same inputs.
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
	if b.Outcome == GateFlaky && !slices.Contains(s.Flakes, b.Gate) {
		s.Flakes = append(s.Flakes, b.Gate)
	}
	if c := s.candidateFor(b.Job); c != nil && b.Outcome != GatePassed && b.Outcome != GateCached && !s.Bar.excuses(b.Gate) {
		c.suspect = b.Outcome != GateFlaky
	}
}
