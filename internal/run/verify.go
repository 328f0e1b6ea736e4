package run

import (
	"cmp"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/plan"
)

// VerifyStarted starts a job that builds a candidate on top of Onto, and runs the gates on it.
type VerifyStarted struct {
	Onto  change.Commit `json:"onto"`
	Parts []Part        `json:"parts"`
	// Merges is the commit's second parent, if it has one.
	Merges change.Commit `json:"merges,omitempty"`
	// Revert is true if the parts undo the run's landings.
	Revert          bool     `json:"revert,omitempty"`
	AllowedFailures []string `json:"excused,omitempty"`
	// Full is true if every package counts as affected.
	Full bool `json:"full,omitempty"`
	// AffectedOnly is true if it is enough that the gates pass for the affected packages.
	AffectedOnly bool `json:"affectedOnly,omitempty"`
	// LastFull, if set, is the last commit that passed the gates in full. Any commit after it may be the
	// cause of a red gate.
	LastFull   change.Commit `json:"lastFull,omitempty"`
	Generation int           `json:"edition"`
}

// Part is one task's share of a candidate.
type Part struct {
	Task   plan.ID       `json:"task"`
	Change change.Change `json:"change"`
}

// GatesFor returns the order that would verify a task's work on top of a commit now. It has no parts yet.
func (s *State) GatesFor(t *Task, onto change.Commit) VerifyStarted {
	order := VerifyStarted{Onto: onto, Full: s.FinalReview.repairs > 0, AllowedFailures: s.GateSet.AllowedFailures, Generation: s.GateSet.generation}
	if s.Rules.LandOnAffected && !order.Full || s.GateSet.affectedOnly && !t.repairsBranch() {
		order.AffectedOnly, order.LastFull = s.Rules.LandOnAffected, cmp.Or(s.GateSet.lastFull, s.Base)
	}
	return order
}

func (s *State) verification(c *Candidate, onto change.Commit) VerifyStarted {
	if len(c.Tasks) == 0 {
		return VerifyStarted{Onto: onto, Parts: s.reverts(), Revert: true, Full: true, AllowedFailures: s.GateSet.neverPassedOnBase, Generation: s.GateSet.generation}
	}
	order := s.GatesFor(s.byID[c.lead()], onto)
	for _, id := range c.Tasks {
		t := s.byID[id]
		if order.Parts = append(order.Parts, Part{Task: id, Change: t.change()}); t.Merge != nil {
			order.Merges = t.Merge.Theirs.After
		}
	}
	return order
}

func (b VerifyStarted) apply(s *State, e Event) {
	c := s.candidateLedBy(e.Task)
	c.job, c.onto, c.generation = JobID(e.Seq), b.Onto, b.Generation
	s.startJob(e, Reservation{})
}

// Verifying reports whether a job is running the gates on a commit.
func (s *State) Verifying(commit change.Commit) bool {
	return s.countJobs(func(j *Job) bool {
		if order, ok := j.Order.(BaselineStarted); ok {
			return order.Commit == commit
		}
		c := s.candidateFor(j.ID)
		return is[VerifyStarted](j) && c != nil && c.commit == commit && c.onto != commit
	}) > 0
}

// CandidateBuilt records that a candidate's commit exists. The next candidate can then be built on it while
// its gates run.
type CandidateBuilt struct {
	Job    JobID         `json:"job"`
	Commit change.Commit `json:"commit"`
}

func (b CandidateBuilt) decide(d *decider) error {
	c := d.candidateFor(b.Job)
	if c == nil || d.Jobs[b.Job] == nil {
		return ErrLate
	}
	d.emit(c.lead(), b)
	return nil
}

func (b CandidateBuilt) apply(s *State, _ Event) {
	c := s.candidateFor(b.Job)
	c.commit, c.gateFailed = b.Commit, false
}

// VerifyEnded is the outcome of a verification.
type VerifyEnded struct {
	Job JobID `json:"job"`
	// Commit is what would land. If no file changes, it is the commit that the candidate was built on.
	Commit change.Commit      `json:"commit,omitempty"`
	Files  []string           `json:"files,omitempty"`
	Found  gatespec.Toolchain `json:"found,omitzero"`
	// Toolchain is set if a merge of the base branch removes or changes commands. It replaces the run's toolchain.
	Toolchain *gatespec.Toolchain `json:"toolchain,omitempty"`
	// AffectedOnly is true if the gates ran only for the affected packages.
	AffectedOnly bool               `json:"partial,omitempty"`
	Coverage     map[string]float64 `json:"coverage,omitempty"`
	Waivers      []Waiver           `json:"waivers,omitempty"`
	// Red names the gates that are allowed to fail and still do.
	Red []string `json:"red,omitempty"`
	// Setback is nil if the candidate may land. Blamed is the one task at fault, if that is known.
	Setback *Setback `json:"setback,omitempty"`
	Blamed  plan.ID  `json:"blamed,omitempty"`
	// FirstBadCommit, if set, is an earlier commit of the branch on which the gate RedGate already fails.
	FirstBadCommit change.Commit `json:"culprit,omitempty"`
	RedGate        string        `json:"redGate,omitempty"`
}

func (b VerifyEnded) decide(d *decider) error { return d.fromJob(b.Job, b) }

func (b VerifyEnded) apply(s *State, _ Event) {
	delete(s.Jobs, b.Job)
	if c := s.candidateFor(b.Job); c != nil {
		c.result, c.commit = &b, b.Commit
		for _, id := range c.Tasks {
			s.byID[id].LastEnded().Gates = &b
		}
	}
}
