package run

import (
	"slices"
	"strings"
)

// The approvals by which a person overrules a reviewer or a check.
var (
	findingsWaived = VerdictKey{Kind: FromPerson, About: "findings"}
	checksWaived   = VerdictKey{Kind: FromPerson, About: "checks"}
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
	return t.LastEnded().passed[checksWaived] || t.LastEnded().passed[VerdictKey{Kind: FromPerson}]
}

// Waiver is a finding that was let through, and why.
type Waiver struct {
	Finding string `json:"finding"`
	Reason  string `json:"reason"`
}

// Waived reports whether a person has given this approval for the task's current work.
func (t *Task) Waived(approval VerdictKey) bool { return t.LastEnded().passed[approval] }

// waive records each finding that the approval of q lets through, so that the run's summary can list it.
func (s *State) waive(q Question, reason string) {
	var findings []string
	switch {
	case q.Verdict == findingsWaived:
		findings = strings.Split(strings.TrimPrefix(q.Evidence, "- "), "\n- ")
	case q.Verdict == checksWaived, q.Verdict == ProofWaived, q.Verdict == VerdictKey{Kind: FromPerson}, strings.HasPrefix(q.Verdict.About, missingTestsPrefix):
		findings = strings.Split(q.Evidence, "\n")
	case q.Verdict.Kind == FromReviewer, q.Verdict.Kind == FromJudge:
		findings = []string{q.Text}
	}
	for _, finding := range findings {
		if w := (Waiver{finding, reason}); !slices.Contains(s.Waivers, w) {
			s.Waivers = append(s.Waivers, w)
		}
	}
}
