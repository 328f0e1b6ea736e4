package run

import (
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/english"
)

// verifyBase runs the gates on the branch as it is, so that no agent is blamed for
// a gate that failed before it started.
func (d *decider) verifyBase() {
	if !d.GateSet.baseVerified && !d.mergesBeforeBaseline() && d.countJobs(is[BaselineStarted]) == 0 && d.gateFree() {
		d.emit("", BaselineStarted{Commit: d.Head, Generation: d.GateSet.generation})
	}
}

// AwaitsBase reports whether no agent may start until the gates have run on the base. See [Rules.BaseFirst].
func (s *State) AwaitsBase() bool {
	return s.Rules.BaseFirst && !s.GateSet.baseVerified && s.Head == s.Base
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
	// It describes the difference, and names the setting that helps.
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
	atEndOfRun := d.GateSet.affectedOnly && d.GateSet.baseVerified
	if red := slices.DeleteFunc(slices.Clone(b.Red), d.GateSet.allowsFailure); atEndOfRun && len(red) > 0 && d.FinalReview.repairs < maxRepairs {
		d.addRepairTask(RepairRound{Job: j.ID, Red: red, FirstBadCommit: b.FirstBadCommit}, b.Evidence)
		return nil
	}
	d.emit("", b)
	switch red := d.GateSet.redOnBase; {
	case len(red) > 0 && atEndOfRun:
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
		d.emit("", Notice{About: aboutNoGates, Text: "no gates are set or found, so nothing builds or tests the commits: add `gates` to symphony.yaml"})
	}
	return nil
}

func (b BaselineEnded) apply(s *State, _ Event) {
	delete(s.Jobs, b.Job)
	gates := &s.GateSet
	gates.addFound(b.Found)
	gates.lastFull = s.Head
	gates.baseVerified, gates.affectedOnly, gates.redOnBase = true, false, slices.DeleteFunc(slices.Clone(b.Red), gates.allowsFailure)
	gates.allowFailures(slices.DeleteFunc(slices.Clone(b.Red), func(name string) bool { return !gates.allowsFailure(name) }))
	if len(gates.redOnBase) > 0 {
		gates.generation++ // Candidates that failed in the meantime may have failed for the same cause.
	}
}
