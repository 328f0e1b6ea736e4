package run

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
)

// Finding is one remark of a reviewer.
type Finding struct {
	Severity Severity `json:"severity" required:"true"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Message  string   `json:"message" required:"true"`
}

// Severity says whether a finding stops the work.
type Severity string

// The severities.
const (
	MustFix Severity = "must-fix"
	Minor   Severity = "minor"
)

func (f Finding) String() string {
	switch {
	case f.File == "":
		return f.Message
	case f.Line == 0:
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

func describe(findings []Finding) string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = "- " + f.String()
	}
	return strings.Join(lines, "\n")
}

// Review is where one role's review of a task, or of the run, stands.
type Review struct {
	// Change is what the role last saw, and Open its must-fix findings on that.
	Change Change
	Open   []Finding
	Minor  []Finding
}

// maxReviewRounds is how often findings send a task back before a person decides.
const maxReviewRounds = 2

func (d *decider) readFindings(t *Task, order ConsultStarted, answer string) error {
	findings, err := parseFindings(answer)
	if err != nil {
		return err
	}
	role := order.Check.About
	if t == nil {
		d.emit("", Reviewed{Role: role, Change: order.Change, Findings: findings})
		if d.complete() && order.Change.After == d.Head {
			d.emit("", Cleared{Check: order.Check})
		}
		return nil
	}
	d.emit(t.ID, Reviewed{Role: role, Change: order.Change, Findings: findings})
	open := t.Reviews[role].Open
	switch {
	case len(open) == 0:
		d.emit(t.ID, Cleared{Check: order.Check})
	case t.tally[Findings] < maxReviewRounds:
		d.sendBack(t, Setback{Cause: Findings, Summary: "the " + role + " found what must be fixed", Evidence: describe(open)})
	default:
		d.withdraw(t)
		d.emit(t.ID, Asked{Question{Kind: NeedsApproval, Check: order.Check, Evidence: describe(open), Text: fmt.Sprintf(
			"the %s's findings are still open after %d rounds", role, maxReviewRounds)}})
	}
	return nil
}

func parseFindings(answer string) ([]Finding, error) {
	parsed, err := document.Answer[struct {
		Findings []Finding `json:"findings" required:"true"`
	}](answer)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, f := range parsed.Findings {
		f.Severity = Severity(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(string(f.Severity))))
		if f.Severity != MustFix && f.Severity != Minor {
			return nil, fmt.Errorf("a finding's severity is %q: it must be %q or %q", f.Severity, MustFix, Minor)
		}
		if f.File != "" {
			f.File = path.Clean(f.File)
		}
		if !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// Reviewed records a role's findings on a task's change, or on the whole run's.
type Reviewed struct {
	Role     string    `json:"role"`
	Change   Change    `json:"change"`
	Findings []Finding `json:"findings"`
}

func (b Reviewed) apply(s *State, e Event) {
	delete(s.Repairs, Subject{Task: e.Task, Check: Check{Kind: Reviewing, About: b.Role}})
	reviews := s.Final.Reviews
	if t := s.byID[e.Task]; t != nil {
		reviews = t.Reviews
	}
	review := Review{Change: b.Change, Minor: reviews[b.Role].Minor}
	for _, f := range b.Findings {
		if f.Severity == MustFix {
			review.Open = append(review.Open, f)
		} else if !slices.Contains(review.Minor, f) {
			review.Minor = append(review.Minor, f)
		}
	}
	reviews[b.Role] = review
}

// owner returns the role that should fix a file: that of the task which last
// changed it, or else one whose paths hold it.
func (s *State) owner(file string) string {
	var last *Task
	for _, t := range s.Tasks {
		_, known := s.Rules.Roles[t.Role]
		if known && t.Phase == Done && slices.Contains(t.Files(), file) && (last == nil || t.endedAt > last.endedAt) {
			last = t
		}
	}
	if last != nil {
		return last.Role
	}
	var owner string
	for name, role := range s.Rules.Roles {
		if !role.ReadOnly && role.Paths.Match(file) && (owner == "" || name < owner) {
			owner = name
		}
	}
	return cmp.Or(owner, defaultRole)
}
