package run

import (
	"fmt"
	"maps"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
)

// Review is one role's latest review of a task, or of the run.
type Review struct {
	// Change and Digest identify the work that the role saw. Open holds its must-fix findings on that work.
	Change change.Change
	Digest string
	Open   []Finding
	Minor  []Finding

	waived []Finding // They were open until a person waived them.
	covers []string  // See [RoleAsked.Covers].
	seq    int64
	// minorMadeOn has the commit of each minor finding, since those of earlier reviews are kept.
	minorMadeOn map[Finding]change.Commit
}

// maxReviewRounds is how often findings send a task back before a person decides.
const maxReviewRounds = 2

func (d *decider) readFindings(t *Task, order RoleAsked, answer string) error {
	findings, err := parseFindings(answer)
	if err != nil {
		return err
	}
	reviewed := Reviewed{Role: order.Verdict.About, Change: order.Change, Digest: order.Digest, Covers: order.Covers}
	if t == nil {
		// The final review also asks whether the goal is met, so a finding may be about an omission in any file.
		findings, reviewed.Dropped = splitByRelevance(findings, d.affectedFiles(), func(string) bool { return true })
		reviewed.Findings, reviewed.Waived = d.splitWaived(DistinctFindings(findings))
		d.emit("", reviewed)
		d.emit("", VerdictPassed{Verdict: order.Verdict})
		return nil
	}
	latest := t.Work()
	if t.Phase == Working && t.Latest().Checkpoint != nil {
		latest = t.Latest().Checkpoint
	}
	if latest != nil {
		expected := func(file string) bool { return t.covers(file) || len(order.Covers) > 0 }
		findings, reviewed.Dropped = splitByRelevance(findings, slices.Concat(latest.Files, latest.Affects), expected)
	}
	reviewed.Findings, reviewed.Waived = d.splitWaived(DistinctFindings(findings))
	d.emit(t.ID, reviewed)
	// Findings on an outdated checkpoint are not sent. The next review says which of them still hold.
	if open, _ := d.openFindings(t, reviewed.Role); t.Phase == Working && latest != nil && latest.Digest == order.Digest && len(open) > 0 {
		d.emit(t.ID, MailSent{From: "the " + reviewed.Role, Text: "These must be fixed in your checkpoint:\n" + listFindings(open), OnCheckpoint: true})
	}
	return nil
}

// affectedFiles returns the files that the run has changed or is about to, and those that use what it changed.
func (s *State) affectedFiles() (files []string) {
	for _, a := range s.FinalReview.unlanded {
		files = slices.Concat(files, a.Work.Files, a.Work.Affects)
	}
	slices.Sort(files)
	for _, l := range s.Landings {
		files = append(files, s.OwnFiles(l)...)
		for _, id := range l.Tasks {
			if work := s.byID[id].Work(); work != nil {
				files = append(files, work.Affects...)
			}
		}
	}
	return files
}

// reviewersOf returns the roles that have reviewed t's current work.
func (s *State) reviewersOf(t *Task) []string {
	return slices.DeleteFunc(slices.Clone(s.Rules.TaskReviewers), func(role string) bool { return !t.reviewed(role) })
}

// reviewed reports whether a role has reviewed t's current work. A review with open findings is repeated
// even if the patch is the same, because the agent has answered them.
func (t *Task) reviewed(role string) bool {
	r, seen := t.Latest().Reviews[role]
	return seen && r.Digest == t.Work().Digest && (len(r.Open) == 0 || r.seq > t.LastEnded().submittedAt)
}

// OwnOpenFindings returns the must-fix findings on t's work that are for its own agent to fix.
func (s *State) OwnOpenFindings(t *Task) []Finding {
	own, _ := s.openFindings(t, s.Rules.TaskReviewers...)
	return own
}

// HasOpenFindings reports whether a reviewer has must-fix findings on t's work.
func (t *Task) HasOpenFindings() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.Latest().Reviews)), func(r Review) bool { return len(r.Open) > 0 })
}

func (v Verdicts) minorFindings() (findings []Finding) {
	for _, role := range slices.Sorted(maps.Keys(v.Reviews)) {
		findings = append(findings, v.Reviews[role].Minor...)
	}
	return DistinctFindings(findings)
}

// NewMinorFindings returns the minor findings on t's work that no finished attempt was told. They never send
// the task back, but an author who has it back for another reason may as well deal with them.
func (t *Task) NewMinorFindings() []Finding {
	var told []Finding
	for i, a := range t.Attempts {
		if a.finished && i > 0 {
			told = t.Attempts[i-1].minorFindings()
		}
	}
	return slices.DeleteFunc(t.Latest().minorFindings(), func(f Finding) bool { return slices.Contains(told, f) })
}

// findingsInOwnWork is the text of the question about the findings on a person's work.
const findingsInOwnWork = "review found what must be fixed in your work"

// actOnFindings sends a task back with its open findings, or asks a person, and reports whether it did. It
// is called after every reviewer has answered, so that the agent gets all findings at once.
func (d *decider) actOnFindings(t *Task) bool {
	switch open, _ := d.openFindings(t, d.reviewersOf(t)...); {
	case len(open) == 0:
		return false
	case t.Takeover != nil:
		d.emit(t.ID, PersonAsked{Question{Kind: NeedsApproval, Verdict: findingsWaived, Evidence: listFindings(open), Text: findingsInOwnWork}})
	case t.setbackCounts[Findings] < maxReviewRounds:
		d.sendBack(t, Setback{Cause: Findings, Summary: "review found what must be fixed", Evidence: listFindings(open)})
	default:
		d.emit(t.ID, PersonAsked{Question{Kind: NeedsApproval, Verdict: findingsWaived, Evidence: listFindings(open), Text: fmt.Sprintf(
			"findings are still open after %d rounds", maxReviewRounds)}})
	}
	return true
}

// Reviewed records a role's findings on a task's change, or on the whole run's.
type Reviewed struct {
	Role     string        `json:"role"`
	Change   change.Change `json:"change"`
	Digest   string        `json:"digest,omitempty"`
	Findings []Finding     `json:"findings"`
	// Covers has the same meaning as in [RoleAsked].
	Covers []string `json:"covers,omitempty"`
	// Dropped are about code that the change does not affect.
	Dropped []Finding `json:"dropped,omitempty"`
	// Waived repeat findings that a person has waived.
	Waived []Finding `json:"waived,omitempty"`
}

func (b Reviewed) apply(s *State, e Event) {
	delete(s.Unusable, Subject{Task: e.Task, Verdict: VerdictKey{Kind: FromReviewer, About: b.Role}})
	reviews := s.reviewsOf(e.Task)
	review := Review{Change: b.Change, Digest: b.Digest, Minor: reviews[b.Role].Minor, covers: b.Covers, seq: e.Seq}
	review.minorMadeOn = map[Finding]change.Commit{}
	maps.Copy(review.minorMadeOn, reviews[b.Role].minorMadeOn)
	for _, f := range b.Findings {
		if f.Severity == MustFix {
			review.Open = append(review.Open, f)
		} else {
			review.Minor = DistinctFindings(append(slices.Clip(review.Minor), f))
			review.minorMadeOn[f] = b.Change.After
		}
	}
	reviews[b.Role] = review
	s.listRepeats(b.Role, b.Waived)
}

func (s *State) reviewsOf(task plan.ID) map[string]Review {
	if t := s.byID[task]; t != nil {
		return t.Latest().Reviews
	}
	return s.FinalReview.Reviews
}
