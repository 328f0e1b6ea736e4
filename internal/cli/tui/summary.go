package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

func toneOf[T run.Phase | run.Status](state T) tone { return styles[report.ToneOf(state)] }

// cost formats an account. It never shows an unknown cost as zero.
func cost(a run.Account) string {
	if a.Tokens == 0 && a.USD == 0 && a.Unmetered > 0 {
		return "unmetered"
	} else if a == (run.Account{}) {
		return "none reported"
	}
	text := report.FormatUsage(a.Usage)
	if estimate := report.FormatEstimate(a.Cost); estimate != "" {
		text += " (" + estimate + ")"
	} else if a.Unmetered > 0 {
		text += fmt.Sprintf(" (%s unreported)", english.Count(a.Unmetered, "turn"))
	}
	return text
}

// costSoFar is [cost] for an account that may lack a turn which has not reported yet.
func costSoFar(a run.Account, unreported bool) string {
	switch {
	case !unreported:
		return cost(a)
	case a.Usage == run.Usage{}:
		return "not reported yet"
	}
	return cost(a) + " so far"
}

// describeState returns a run's state with its workflow stage, or with the fact that its process has died.
func describeState(status report.Status) string {
	if status.Abandoned() {
		return string(status.State) + ", but its process has died"
	}
	if status.Stage != "" {
		return fmt.Sprintf("%s, at the stage %s", status.State, report.OneLine(status.Stage, 40))
	}
	return string(status.State)
}

// paintState returns a run's state in its colour. A run that waits only for taken tasks has not gone wrong.
func (s *Screen) paintState(status report.Status, onlyTaken bool) string {
	if onlyTaken {
		return s.paint(busy, awaitsSubmission)
	}
	return s.paint(toneOf(status.State), describeState(status))
}

const awaitsSubmission = "waiting for your work"

// Runs lists runs, one on each line.
func (s *Screen) Runs(runs []report.Summary) {
	if len(runs) == 0 {
		s.print(`No runs yet. Start one with: symphony run "GOAL"`)
		return
	}
	var rows [][]string
	for _, r := range runs {
		state := s.paintState(report.Status{State: r.State, Stage: r.Stage, Live: r.Live}, r.OnlyTakenTasksWait())
		progress, about := fmt.Sprintf("%d/%d", r.PlannedTasks[run.Done], r.TaskCount()), report.OneLine(r.Goal, 50)
		if holdUp := describeHoldUp(r); holdUp != "" {
			about += "  " + s.paint(attention, "("+report.OneLine(holdUp, 200)+")")
		}
		if r.State == report.Unreadable {
			progress, about = "", report.OneLine(r.Error, 200)
		}
		rows = append(rows, []string{
			s.paint(strong, string(r.ID)), state, progress, s.paint(faint, r.Began.Local().Format("Jan 02 15:04")), about,
		})
	}
	s.print(table(rows)...)
}

// describeHoldUp returns what a run waits for, if its state does not show that.
func describeHoldUp(r report.Summary) string {
	asks := slices.ContainsFunc(r.Needs, func(n report.Need) bool { return len(n.Verbs) > 0 })
	switch {
	case asks && r.State != run.RunEscalated:
		return "needs you"
	case slices.ContainsFunc(r.Needs, func(n report.Need) bool { return n.Kind == report.Unattended }):
		return "needs resuming"
	case len(r.Pauses) > 0:
		return r.Pauses[0].Describe(time.Local)
	case r.Wait != nil:
		return r.Wait.Text
	}
	return ""
}

func tasksIn(status report.Status, phase run.Phase) (ids []string) {
	for _, t := range status.Tasks {
		if t.ShownState() == phase {
			ids = append(ids, string(t.ID))
		}
	}
	return ids
}

// Summary prints what landed, what did not and why, the run's time and cost, and what it has gained.
func (s *Screen) Summary(status report.Status, gain report.Gain) {
	headline, colour := fmt.Sprintf("Run %s: %s", status.ID, describeState(status)), toneOf(status.State)
	if status.OnlyTakenTasksWait() {
		headline, colour = fmt.Sprintf("Run %s: %s on %s", status.ID, awaitsSubmission, english.List(tasksIn(status, report.Taken))), busy
	}
	if degraded := tasksIn(status, run.Degraded); len(degraded) > 0 {
		headline += ", with degraded tasks (" + english.List(degraded) + ")"
	}
	s.print("", s.paint(colour.Bold(), headline))
	if status.Reason != "" {
		s.print(report.Inert(status.Reason))
	}
	if status.Wait != nil {
		s.print(report.OneLine(status.Wait.Text, 400))
	}
	var rows [][]string
	for _, t := range status.Tasks {
		rows = append(rows, s.taskRow(t))
	}
	s.print(append(table(rows), "")...)

	for _, pause := range status.Pauses {
		s.field(attention, "paused", pause.Describe(time.Local))
		s.print(s.quote(pause.Detail, evidenceLines, labelWidth)...)
	}
	s.Field("time", report.FormatSeconds(status.Seconds))
	s.Field("cost", costSoFar(status.Account, status.Unreported)+byRole(status))
	if status.Reserved != (run.Usage{}) {
		s.Field("reserved", report.FormatUsage(status.Reserved)+" for the agents at work, which is not part of the cost")
	}
	s.gain(gain)
	s.Field("gates", cmp.Or(english.List(status.Gates), "none, so nothing built or tested the commits"))
	if len(status.RedGates) > 0 {
		s.field(attention, "red", english.List(status.RedGates)+", as on the base")
	}
	if len(status.FlakyGates) > 0 {
		s.field(attention, "flaky", english.List(status.FlakyGates))
	}
	s.steering(status)
	for _, f := range status.Findings {
		s.Field(string(f.Severity), report.OneLine(f.String(), 300))
	}
	for _, w := range status.Waivers {
		s.field(attention, "waived", report.OneLine(w.Finding, 200)+": "+report.OneLine(w.Reason, 200))
	}
	for _, notice := range status.Notices {
		s.Note(notice)
	}
	s.refusals(status.Refusals)
	for _, t := range status.Tasks {
		for _, breaking := range t.Breaking {
			s.field(attention, "breaking", report.OneLine(breaking, 300))
		}
		if t.State == run.Done && len(t.Files) == 0 && strings.TrimSpace(t.Output) != "" {
			s.Field("answer", string(t.ID)+": "+report.OneLine(t.Output, 300))
		}
		if t.Work != "" && !status.Live && t.State != report.Taken {
			s.Field("kept", fmt.Sprintf("%s: symphony diff %s %[1]s  (commit %[3]s)", t.ID, status.ID, t.Work.Short()))
		}
	}
}

// shownDirections is how many of the latest directions the summary lists.
const shownDirections = 6

// steering prints what people have told the run, and the amendments that have not changed it.
func (s *Screen) steering(status report.Status) {
	earlier := max(len(status.Directions)-shownDirections, 0)
	if earlier > 0 {
		s.Field("you", fmt.Sprintf("gave %s, which `symphony status %s --json` lists", english.Count(earlier, "earlier direction"), status.ID))
	}
	for _, d := range status.Directions[earlier:] {
		s.Field("you", report.OneLine(report.DescribeDirection(d), 160))
	}
	for _, a := range status.Amendments {
		if a.Outcome != run.AmendmentApplied {
			s.field(attention, "amendment", report.OneLine(a.Text, 160)+"\n"+report.OneLine(describeOutcome(a), 600))
		}
	}
}

// describeOutcome says what has become of an amendment.
func describeOutcome(a report.Amendment) string {
	switch a.Outcome {
	case "":
		return fmt.Sprintf("amendment %d is not applied yet", a.Number)
	case run.AmendmentApplied:
		return fmt.Sprintf("amendment %d is applied", a.Number)
	default:
		return fmt.Sprintf("amendment %d is %s, and changes nothing: %s", a.Number, a.Outcome, a.Reason)
	}
}

// refusals prints each setting whole and on its own line, so that it can be pasted.
func (s *Screen) refusals(all []run.SandboxRefusal) {
	for _, r := range run.Foreground(all) {
		s.field(attention, "refused", r.String()+"\n"+r.Advice())
	}
	if hosts := run.BackgroundHosts(all); hosts != "" {
		s.Field("refused", hosts)
	}
}

func (s *Screen) taskRow(t report.TaskStatus) []string {
	row := []string{" " + s.paint(strong, string(t.ID)), s.paint(faint, roleOf(t)), s.paint(toneOf(t.ShownState()), string(t.ShownState())), t.Commit.Short(), "", "", ""}
	if hasFigures(t) {
		row[4], row[5] = report.FormatSeconds(t.Seconds), s.paint(faint, costSoFar(t.Account, t.Unreported))
	}
	var remarks []string
	if t.Merges != "" {
		remarks = append(remarks, "merges "+t.Merges)
	}
	if person := cmp.Or(t.TakenBy, t.Author); person != "" {
		remarks = append(remarks, "by "+report.PersonName(person))
	}
	if t.Attempts > 1 {
		remarks = append(remarks, english.Count(t.Attempts, "attempt"))
	}
	if len(t.Unverified) > 0 {
		remarks = append(remarks, "unverified by "+english.List(t.Unverified))
	}
	if t.AffectedOnly {
		remarks = append(remarks, "gates ran for affected packages only")
	}
	for _, gate := range slices.Sorted(maps.Keys(t.Coverage)) {
		remarks = append(remarks, fmt.Sprintf("%s covers %.1f%%", gate, t.Coverage[gate]))
	}
	if t.Wait != nil {
		remarks = append(remarks, t.Wait.Text)
	}
	if t.Reason != "" && t.Question == nil {
		remarks = append(remarks, t.Reason)
	}
	if len(t.LeaseHolders) > 0 && t.State == run.Pending {
		remarks = append(remarks, "behind "+english.List(t.LeaseHolders))
	}
	row[6] = report.OneLine(strings.Join(remarks, "; "), 200)
	return row
}

// roleOf returns the role that works on a task. A merge needs none, unless it has to be repaired.
func roleOf(t report.TaskStatus) string {
	if t.Merges != "" && t.Attempts == 0 {
		return ""
	}
	return t.Role
}

// hasFigures reports whether to show a task's time and cost. A person's work has neither.
func hasFigures(t report.TaskStatus) bool {
	return t.Attempts > 0 && (t.Author == "" || t.Account != run.Account{})
}

func byRole(status report.Status) string {
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(status.Roles)) {
		if account := status.Roles[role]; account != (run.Account{}) {
			parts = append(parts, role+" "+cost(account))
		}
	}
	if status.Tokens == 0 && status.USD == 0 || len(parts) == 0 {
		return ""
	}
	return "\n" + strings.Join(parts, " · ")
}
