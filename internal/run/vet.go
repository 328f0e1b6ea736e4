package run

import (
	"cmp"
	"slices"
	"strings"
)

// Check is one verdict that work needs before it may queue.
type Check struct {
	Kind CheckKind `json:"kind"`
	// About is a judge's criterion, or a reviewer's role.
	About string `json:"about,omitempty"`
}

// CheckKind says who gives a verdict.
type CheckKind string

// The kinds of check. Planning is one too, since it is asked for in the same way.
const (
	Planning  CheckKind = "plan"
	Judging   CheckKind = "judge"
	Reviewing CheckKind = "review"
	Approval  CheckKind = "approval"
)

var planCheck = Check{Kind: Planning}

// vet takes finished work through all that is slow or human. It happens before
// the queue, so that nobody waits behind a model or a person.
func (d *decider) vet() {
	for _, t := range slices.Clone(d.active) {
		if !t.submitted() || t.Question != nil || d.landing(t) {
			continue
		}
		if setback := cmp.Or(d.staleRead(t), unreadMail(t)); setback != nil {
			d.sendBack(t, *setback)
			return // It may have ended the run.
		}
		if d.followUp(t) {
			return
		}
		if t.Phase == Checking {
			if d.check(t); d.Halt != nil || d.Compensating {
				return
			}
		}
	}
}

func (d *decider) check(t *Task) {
	awaited := d.modelChecks(t)
	for _, check := range awaited {
		subject := Subject{Task: t.ID, Check: check}
		if repair := d.Repairs[subject]; repair.spent() {
			d.withdraw(t)
			d.emit(t.ID, Asked{repair.question(check)})
			return
		}
		d.consult(subject, check.role(), *t.Work)
	}
	if len(awaited) > 0 {
		return
	}
	d.withdraw(t) // from a reviewer that the settings no longer name
	if d.heedFindings(t) {
		return
	}
	if reasons := needsApproval(t); len(reasons) > 0 && !t.cleared[Check{Kind: Approval}] {
		if stale := d.stale(t, t.stamps()); stale != nil { // Nobody is asked about work that cannot land.
			d.sendBack(t, *stale)
			return
		}
		d.emit(t.ID, Asked{Question{Kind: NeedsApproval, Check: Check{Kind: Approval}, Text: "it needs approval", Evidence: strings.Join(reasons, "\n")}})
		return
	}
	d.emit(t.ID, Vetted{})
}

func (c Check) role() string {
	if c.Kind == Judging {
		return JudgeRole
	}
	return c.About
}

// modelChecks lists the verdicts of models that t's work still lacks.
func (s *State) modelChecks(t *Task) []Check {
	var checks []Check
	for _, a := range t.Acceptance {
		if a.Judge != "" {
			checks = append(checks, Check{Kind: Judging, About: a.Judge})
		}
	}
	for _, role := range s.Rules.TaskReviewers {
		if s.concerns(role, t.Files()) && !t.reviewed(role) {
			checks = append(checks, Check{Kind: Reviewing, About: role})
		}
	}
	return slices.DeleteFunc(checks, func(c Check) bool { return t.cleared[c] })
}

// concerns says that a reviewing role has something to look at among files.
func (s *State) concerns(role string, files []string) bool {
	paths := s.Rules.Roles[role].Paths
	return slices.ContainsFunc(files, func(file string) bool { return len(paths) == 0 || paths.Match(file) })
}

func needsApproval(t *Task) []string {
	reasons := slices.Clone(t.Work.Concerns)
	for _, a := range t.Acceptance {
		if a.Manual != "" {
			reasons = append(reasons, "check by hand: "+a.Manual)
		}
	}
	return reasons
}

// Cleared records a verdict in favour of a task's present work.
type Cleared struct {
	Check Check `json:"check"`
}

func (b Cleared) apply(s *State, e Event) {
	if t := s.byID[e.Task]; t != nil {
		t.cleared[b.Check] = true
	} else {
		s.Final.cleared = append(s.Final.cleared, b.Check)
	}
}

// Vetted records that a task's work has every verdict that it needs.
type Vetted struct{}

func (Vetted) apply(s *State, e Event) { s.byID[e.Task].Phase = Ready }
