package run

import (
	"cmp"
	"slices"
	"strings"
)

// VerdictKey names one verdict that work needs before it may land.
type VerdictKey struct {
	Kind VerdictKind `json:"kind"`
	// About is a judge's criterion, a reviewer's role, or what a person's approval overrules.
	About string `json:"about,omitempty"`
}

// VerdictKind says who gives a verdict.
type VerdictKind string

// The kinds of verdict. A plan counts as one, because the planner is asked in the same way as judges and reviewers.
const (
	FromPlanner  VerdictKind = "plan"
	FromJudge    VerdictKind = "judge"
	FromReviewer VerdictKind = "review"
	FromPerson   VerdictKind = "approval"
)

var planVerdict = VerdictKey{Kind: FromPlanner}

// reviewSubmitted collects the verdicts of judges, reviewers and people on finished work.
func (d *decider) reviewSubmitted() {
	for _, t := range slices.Clone(d.active) {
		if !t.submitted() || t.Question != nil || d.isLanding(t) {
			continue
		}
		if setback := cmp.Or(d.staleRead(t), unreadMail(t)); setback != nil {
			d.sendBack(t, *setback)
			return // The setback may have ended the run.
		}
		if d.addFollowUpsFor(t) {
			return
		}
		if t.Phase == InReview {
			if d.collectVerdicts(t); d.Halt != nil || d.Compensating {
				return
			}
		}
	}
}

func (d *decider) collectVerdicts(t *Task) {
	awaited := d.missingVerdicts(t)
	for _, verdict := range awaited {
		subject := Subject{Task: t.ID, Verdict: verdict}
		if unusable := d.Unusable[subject]; unusable.exhausted() {
			d.withdraw(t)
			d.emit(t.ID, PersonAsked{unusable.question(verdict)})
			return
		}
		d.askRole(subject, verdict.role(), *t.Work())
	}
	if len(awaited) > 0 {
		return
	}
	d.stopJobs(DiscardResult, func(j *Job) bool { return j.Task == t.ID && runsAgent(j) }) // The settings no longer name these reviewers.
	if d.actOnFindings(t) {
		return
	}
	if t.needsApproval() {
		if stale := d.stale(t, t.readSet()); stale != nil { // Nobody is asked about work that cannot land.
			d.sendBack(t, *stale)
			return
		}
		d.emit(t.ID, PersonAsked{Question{Kind: NeedsApproval, Verdict: VerdictKey{Kind: FromPerson}, Text: "it needs approval", Evidence: strings.Join(approvalReasons(t), "\n")}})
		return
	}
	d.emit(t.ID, ReviewPassed{})
}

func (k VerdictKey) role() string {
	if k.Kind == FromJudge {
		return JudgeRole
	}
	return k.About
}

// missingVerdicts lists the verdicts of judges and reviewers that t's work still needs.
func (s *State) missingVerdicts(t *Task) []VerdictKey {
	var verdicts []VerdictKey
	for _, a := range t.Acceptance {
		if a.Judge != "" {
			verdicts = append(verdicts, VerdictKey{Kind: FromJudge, About: a.Judge})
		}
	}
	for _, role := range s.Rules.TaskReviewers {
		if s.reviewsFiles(role, t.Files()) && !t.reviewed(role) {
			verdicts = append(verdicts, VerdictKey{Kind: FromReviewer, About: role})
		}
	}
	return slices.DeleteFunc(verdicts, func(k VerdictKey) bool { return t.LastEnded().passed[k] })
}

// reviewsFiles reports whether a reviewing role is responsible for any of the files.
func (s *State) reviewsFiles(role string, files []string) bool {
	paths := s.Rules.Roles[role].Paths
	return slices.ContainsFunc(files, func(file string) bool { return len(paths) == 0 || paths.Match(file) })
}

func (t *Task) needsApproval() bool { return len(approvalReasons(t)) > 0 && !t.approved() }

func approvalReasons(t *Task) []string {
	reasons := slices.Clone(t.Work().ApprovalReasons)
	for _, a := range t.Acceptance {
		if a.Manual != "" {
			reasons = append(reasons, "check by hand: "+a.Manual)
		}
	}
	return reasons
}

// VerdictPassed records a verdict in favour of a task's current work or, with no task, of the run.
type VerdictPassed struct {
	Verdict VerdictKey `json:"check"`
}

func (b VerdictPassed) apply(s *State, e Event) {
	if t := s.byID[e.Task]; t != nil {
		t.LastEnded().passed[b.Verdict] = true
	} else {
		s.FinalReview.passed = append(s.FinalReview.passed, b.Verdict)
	}
}

// ReviewPassed records that a task's work has every verdict that it needs.
type ReviewPassed struct{}

func (ReviewPassed) apply(s *State, e Event) {
	t := s.byID[e.Task]
	s.setPhase(t, Ready)
	s.setInQueue(t, t.inQueue)
}
