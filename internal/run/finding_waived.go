package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// A reviewer's finding that a person has waived never becomes work again. The rules set aside each finding that
// repeats it: those of later reviews as they come in, and those of earlier reviews when the person waives it.

// WaivedFinding is a reviewer's finding that a person has overruled.
type WaivedFinding struct {
	Finding
	// Task is the task that it was about. It is empty for a finding of the final review.
	Task   plan.ID
	Reason string

	amendmentsBefore int // how many amendments the run had when the finding was last waived
}

// AlreadyWaived is what the final answer of a fix task says if its findings only repeat waived ones. The task may
// then end without a change. This guards against a repeat whose words [Finding.SaysSameAs] does not recognise.
const AlreadyWaived = "ALREADY WAIVED"

const keepWaived = "The user has waived findings in this run, and what those describe must stay as it is, unless a later amendment changes it. " +
	"If a finding here asks for the same change in other words, do not make it, and say " + AlreadyWaived + " in your final answer."

// repeatedWaiver returns the number of the waived finding that f repeats, from 1, or else 0.
func (s *State) repeatedWaiver(f Finding) int {
	if f.Repeats > 0 && f.Repeats <= len(s.WaivedFindings) {
		return f.Repeats
	}
	for i, w := range s.WaivedFindings {
		// Words alone cannot show that a finding asks for the opposite of a waived one, so its reviewer may say so.
		// It may ask for the same only after an amendment, in which the person may have changed their mind.
		differs := f.DiffersFrom == i+1 && (!f.asksSameAs(w.Finding) || s.amendedSince(w))
		if f.SaysSameAs(w.Finding) && !differs {
			return i + 1
		}
	}
	return 0
}

func (s *State) amendedSince(w WaivedFinding) bool {
	return slices.ContainsFunc(s.Amendments[w.amendmentsBefore:], func(a *Amendment) bool { return a.Outcome == AmendmentApplied })
}

// splitWaived separates the findings that repeat a waived finding, and sets their Repeats.
func (s *State) splitWaived(findings []Finding) (kept, repeats []Finding) {
	for _, f := range findings {
		if f.Repeats = s.repeatedWaiver(f); f.Repeats > 0 {
			repeats = append(repeats, f)
		} else {
			kept = append(kept, f)
		}
	}
	return kept, repeats
}

// listRepeats adds a role's repeats of waived findings to the waivers that the run's summary lists.
func (s *State) listRepeats(role string, repeats []Finding) {
	for _, f := range repeats {
		if !slices.ContainsFunc(s.Waivers, func(w Waiver) bool { return w.Finding == f.String() }) {
			s.Waivers = append(s.Waivers, Waiver{f.String(), fmt.Sprintf("%s (the %s raised it again)", s.WaivedFindings[f.Repeats-1].Reason, role)})
		}
	}
}

// findingsIn returns the findings that a question about a task, or about the final review, shows to a person.
func (s *State) findingsIn(task plan.ID, q Question) []Finding {
	var all []Finding
	reviews := s.reviewsOf(task)
	for _, role := range slices.Sorted(maps.Keys(reviews)) {
		all = slices.Concat(all, reviews[role].Open, reviews[role].waived)
	}
	return DistinctFindings(slices.DeleteFunc(all, func(f Finding) bool {
		return !strings.Contains("\n"+q.Evidence+"\n", "\n"+listFindings([]Finding{f})+"\n")
	}))
}

// waiveFindings records that a person has overruled findings, and takes their repeats out of every review that
// could still make work of them.
func (s *State) waiveFindings(task plan.ID, findings []Finding, reason string) {
	for _, f := range findings {
		if i := slices.IndexFunc(s.WaivedFindings, func(w WaivedFinding) bool { return w.String() == f.String() }); i >= 0 {
			s.WaivedFindings[i].amendmentsBefore = len(s.Amendments)
		} else {
			s.WaivedFindings = append(s.WaivedFindings, WaivedFinding{f, task, reason, len(s.Amendments)})
		}
	}
	for _, t := range s.Tasks {
		if !t.Ended() {
			s.setAsideRepeats(t.Latest().Reviews)
		}
	}
	s.setAsideRepeats(s.FinalReview.Reviews)
	// The rounds were spent on the waived findings. Any other finding goes to an agent before it goes to a person.
	if t := s.byID[task]; t != nil {
		delete(t.setbackCounts, Findings)
	} else {
		s.FinalReview.Rounds = 0
	}
}

// withdrawWaivedQuestions stops asking about the tasks whose findings all repeat waived ones.
func (d *decider) withdrawWaivedQuestions() {
	for _, t := range slices.Clone(d.open) {
		if q := t.Question; q != nil && q.Verdict == findingsWaived && len(d.OwnOpenFindings(t)) == 0 {
			d.emit(t.ID, QuestionWithdrawn{Kind: q.Kind})
		}
	}
}

func (s *State) setAsideRepeats(reviews map[string]Review) {
	for _, role := range slices.Sorted(maps.Keys(reviews)) {
		r := reviews[role]
		open, repeats := s.splitWaived(r.Open)
		minor, minorRepeats := s.splitWaived(r.Minor)
		r.Open, r.Minor, r.waived = open, minor, slices.Concat(r.waived, repeats)
		reviews[role] = r
		s.listRepeats(role, slices.Concat(repeats, minorRepeats))
	}
}
