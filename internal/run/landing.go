package run

import (
	"maps"
	"slices"
	"sort"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Landing is one move of the branch.
type Landing struct {
	change.Change
	// Tasks is empty for a revert, and for commits that a person made.
	Tasks          []plan.ID
	Files          []string
	ChangedSymbols []change.Symbol
	Exports        change.Exports

	// attempts holds the attempt that landed, of each task.
	attempts map[plan.ID]*Attempt
	seq      int64
	isBase   bool // See [BranchMoved.Base].
	// fromPerson is the impact of commits that a person made.
	fromPerson change.Impact
}

func (l *Landing) add(impact change.Impact) {
	l.ChangedSymbols = append(l.ChangedSymbols, impact.ChangedSymbols...)
	maps.Copy(l.Exports, impact.Exports)
}

// LandedSince returns the landings after the event with that Seq.
func (s *State) LandedSince(seq int64) []Landing {
	return s.Landings[sort.Search(len(s.Landings), func(i int) bool { return s.Landings[i].seq > seq }):]
}

// LandingOf returns the landing that holds a task's work, if the task is done and changed the branch.
func (s *State) LandingOf(t *Task) (landing Landing, landed bool) {
	i := slices.IndexFunc(s.Landings, func(l Landing) bool { return l.After == t.Commit })
	if t.Phase != Done || i < 0 {
		return Landing{}, false
	}
	return s.Landings[i], true
}

func (d *decider) land(c *Candidate) {
	if c.commit == d.Head {
		d.emit(c.lead(), Landed{Commit: c.commit})
		return
	}
	d.emit(c.lead(), LandStarted{change.Change{Before: d.Head, After: c.commit}})
}

// LandStarted starts a job that moves the branch. From this event on, nothing stops the candidate from landing.
type LandStarted struct{ change.Change }

func (LandStarted) apply(s *State, e Event) {
	s.Queue[0].job, s.Queue[0].landing = JobID(e.Seq), true
	s.startJob(e, Reservation{})
}

// Landed records that the first candidate is on the branch, and that its tasks are done.
type Landed struct {
	// Job is zero if the candidate changed no file, so that no ref had to move.
	Job    JobID         `json:"job,omitempty"`
	Commit change.Commit `json:"commit"`
}

func (b Landed) decide(d *decider) error {
	earlier := len(d.Landings)
	err := d.fromJob(b.Job, b)
	for _, l := range d.Landings[earlier:] {
		d.passOnFindings(l)
	}
	return err
}

func (b Landed) apply(s *State, e Event) {
	c := s.Queue[0]
	s.Queue = s.Queue[1:]
	delete(s.Jobs, b.Job)
	s.recentFailures.add(false)
	s.recentWaste.add(false)
	reviewed := len(c.Tasks) > 0 && !slices.ContainsFunc(c.members, func(t *Task) bool { return !s.FinalReview.hasRead(t) && !t.keepsFinalReview() })
	changed := b.Commit != s.Head
	if changed {
		l := Landing{
			Change: change.Change{Before: s.Head, After: b.Commit}, Tasks: c.Tasks, Files: c.result.Files,
			Exports: change.Exports{}, attempts: currentAttempts(c.members), seq: e.Seq,
		}
		for _, t := range c.members {
			if t.Merge != nil {
				l.add(t.Merge.Impact)
			}
			l.add(t.Work().Impact)
		}
		if len(c.Tasks) == 0 {
			l.ChangedSymbols = s.revertedSymbols()
		}
		if s.recordLanding(l); !reviewed {
			s.reopenFinalReview()
		}
		s.Waivers = append(s.Waivers, c.result.Waivers...)
		if s.GateSet.affectedOnly = c.result.AffectedOnly; !s.GateSet.affectedOnly {
			s.GateSet.lastFull = b.Commit
		}
		if c.generation == s.GateSet.generation {
			s.GateSet.allowFailures(c.result.Red)
			s.GateSet.replace(c.result.Toolchain)
		} else {
			s.GateSet.baseVerified = false // The gates changed while it was landing.
		}
		s.GateSet.addFound(c.result.Found)
	}
	for _, t := range c.members {
		if reviewed {
			delete(s.FinalReview.unlanded, t.ID)
		}
		if changed && (len(t.Files()) > 0 || t.Merge != nil) {
			t.Commit = b.Commit
		}
		if t.Merge != nil && t.Merge.Base {
			s.Base = t.Merge.Theirs.After // The change from the new base to the head is still only the run's own work.
		}
		s.endTask(t, Done, "")
	}
	if len(c.Tasks) == 0 {
		s.markCompensated()
	}
}

func (s *State) recordLanding(l Landing) { s.Head, s.Landings = l.After, append(s.Landings, l) }

// BranchMoved records that a person added commits to the branch. The run keeps those commits and builds on
// them. The gates run on the new head as they do on the base.
type BranchMoved struct {
	// Job is the landing that found this out, if any.
	Job    JobID         `json:"job,omitempty"`
	Commit change.Commit `json:"commit"`
	Files  []string      `json:"files"`
	Impact change.Impact `json:"impact,omitzero"`
	// Base is true if the commits are those of the base branch, and become the run's base. See [State.SyncReplacesBase].
	Base bool `json:"base,omitempty"`
}

func (b BranchMoved) decide(d *decider) error {
	// While a landing is under way, only that job can tell its own commit from a person's.
	var landing JobID
	if len(d.Queue) > 0 && d.Queue[0].landing {
		landing = d.Queue[0].job
	}
	if b.Job != landing {
		return ErrLate
	}
	if b.Job == 0 && b.Commit == d.Head {
		return nil
	}
	d.emit("", b)
	d.addFollowUpsForPerson(b.Impact)
	return nil
}

func (b BranchMoved) apply(s *State, e Event) {
	if b.Job != 0 {
		s.forgetJob(b.Job)
	}
	s.recordLanding(Landing{
		Change: change.Change{Before: s.Head, After: b.Commit}, Files: b.Files, ChangedSymbols: b.Impact.ChangedSymbols, Exports: b.Impact.Exports,
		seq: e.Seq, isBase: b.Base, fromPerson: b.Impact,
	})
	s.reopenFinalReview()
	if b.Base {
		s.Base = b.Commit
	}
	s.GateSet.baseVerified = false
}
