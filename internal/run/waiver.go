package run

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// The approvals by which a person overrules a reviewer or a check.
var (
	findingsWaived = VerdictKey{Kind: FromPerson, About: "findings"}
	checksWaived   = VerdictKey{Kind: FromPerson, About: "checks"}
	// pathsWaived lets a person's own work change files that the task's role may not.
	pathsWaived = VerdictKey{Kind: FromPerson, About: "paths"}
	// ProofWaived lets through tests that pass without the code that they cover.
	ProofWaived = VerdictKey{Kind: FromPerson, About: "proof"}
)

// MissingTests is the cause of a setback that goes to a person instead of the agent: some tests that ran
// before the candidate no longer run with it.
const MissingTests Cause = "missing-tests"

const missingTestsPrefix = "missing-tests "

// MissingTestsApproval lets a candidate land without the tests that have this digest.
func MissingTestsApproval(digest string) VerdictKey {
	return VerdictKey{Kind: FromPerson, About: missingTestsPrefix + digest}
}

// ChecksWaived reports whether a person has overruled the built-in checks for the task's current work.
func (t *Task) ChecksWaived() bool {
	if t.Work() == nil {
		return false
	}
	failures := t.Work().CheckFailures
	return t.Waived(checksWaived) || t.approved() || len(failures) > 0 && len(Unwaived(t, failures)) == 0
}

// Unwaived returns the failures of built-in checks that no person has let through for t. A waived failure stays
// waived in later attempts, also on another line. One more failure with the same text is a new one.
func Unwaived[Failure any](t *Task, failures []Failure) []Failure {
	waived := slices.Clone(t.waivedChecks)
	return slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool {
		i := slices.Index(waived, withoutLine(fmt.Sprint(f)))
		if i >= 0 {
			waived = slices.Delete(waived, i, i+1)
		}
		return i >= 0
	})
}

var leadingPlace = regexp.MustCompile(`^(.+?):\d+: `)

func withoutLine(failure string) string { return leadingPlace.ReplaceAllString(failure, "$1: ") }

// approved reports whether a person has approved what t's work needs approved. An approval holds for a later attempt
// that changes those files in the same way. It does not if the person had to look at the whole work.
func (t *Task) approved() bool {
	approval, work := VerdictKey{Kind: FromPerson}, t.Work()
	if t.Waived(approval) {
		return true
	}
	if work.ApprovalDigest == "" || len(work.UnresolvedConflicts)+len(work.SubmoduleChanges) > 0 || len(approvalReasons(t)) > len(work.ApprovalReasons) {
		return false
	}
	return slices.ContainsFunc(t.Attempts, func(a *Attempt) bool { return a.passed[approval] && a.Work.ApprovalDigest == work.ApprovalDigest })
}

// Waiver is a finding that was let through, and why.
type Waiver struct {
	Finding string `json:"finding"`
	Reason  string `json:"reason"`
}

// Waived reports whether a person has given this approval for the task's current work. The loss of certain
// tests stays approved for later work too.
func (t *Task) Waived(approval VerdictKey) bool {
	if strings.HasPrefix(approval.About, missingTestsPrefix) {
		return slices.ContainsFunc(t.Attempts, func(a *Attempt) bool { return a.passed[approval] })
	}
	return t.LastEnded().passed[approval]
}

// AboutFindings reports whether an approval of q waives the findings of reviewers.
func (q Question) AboutFindings() bool { return q.Verdict == findingsWaived }

// AboutChecks reports whether an approval of q waives the failures of built-in checks, which its evidence lists.
func (q Question) AboutChecks() bool { return q.Verdict == checksWaived || q.Verdict == ProofWaived }

// waivedBy returns the findings that an answer lets through. A person waives findings by approving the work in
// spite of them, or by skipping the task that was added to fix them.
func (s *State) waivedBy(verb Verb, task plan.ID, q Question) []string {
	switch t := s.byID[task]; {
	case verb == Skip && t != nil:
		return findingTexts(t.toFix)
	case verb != Approve:
	case q.AboutFindings():
		return findingTexts(s.findingsIn(task, q))
	case q.AboutChecks(), q.Verdict == VerdictKey{Kind: FromPerson}, strings.HasPrefix(q.Verdict.About, missingTestsPrefix):
		return strings.Split(q.Evidence, "\n")
	case q.Verdict.Kind == FromReviewer, q.Verdict.Kind == FromJudge, q.Verdict == pathsWaived:
		return []string{q.Text}
	}
	return nil
}

func findingTexts(findings []Finding) (texts []string) {
	for _, f := range findings {
		texts = append(texts, f.String())
	}
	return texts
}

// waive records each finding that an answer lets through, so that the run's summary can list it and nothing
// raises it again.
func (s *State) waive(task plan.ID, a PersonAnswered) {
	q, reason := a.Question, withNote("a person approved", a.Note)
	if a.Verb == Skip {
		reason = withNote("a person skipped "+string(task), a.Note)
	}
	findings := s.waivedBy(a.Verb, task, q)
	for _, finding := range findings {
		if w := (Waiver{finding, reason}); !slices.Contains(s.Waivers, w) {
			s.Waivers = append(s.Waivers, w)
		}
	}
	switch t := s.byID[task]; {
	case a.Verb == Skip && len(findings) > 0:
		s.waiveFindings(t.fixesReviewOf(), t.toFix, reason)
	case a.Verb != Approve:
	case q.AboutFindings():
		s.waiveFindings(task, s.findingsIn(task, q), reason)
	case t != nil && q.AboutChecks():
		for _, finding := range findings {
			t.waivedChecks = append(t.waivedChecks, withoutLine(finding))
		}
	}
}
