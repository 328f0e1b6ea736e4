package brief

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Attempt holds the inputs to a task's brief that are not in the run's state.
type Attempt struct {
	Context
	Role role.Role
	// MapPending is set if the code map was not ready, so that the brief lists no packages or interfaces.
	MapPending bool
	// Fixtures are the files of test data that the task's packages can share.
	Fixtures []string
	// Conflicts has a line "path: what happened" for each file in which the task's earlier work conflicts
	// with the branch.
	Conflicts []string
	// BaseDiff shows how the branch has changed since the base of the task's earlier work.
	BaseDiff string
	// EarlierDiff is the task's earlier work. Only a new conversation is shown it, and only if it is short.
	EarlierDiff string
	// Notes are further facts about this attempt.
	Notes []string
	// Mark is a word that only this task's agent is told. A person's mail carries it, so no other agent can
	// leave text in a file that passes for such mail.
	Mark string
}

// Inbox returns the name by which the agent of a task calls the tool inbox, or "" if it lacks that tool.
func (a Attempt) Inbox(t *run.Task) string {
	if !slices.Contains(a.callable(a.Role.ToolsFor(t.Tools)), role.Inbox) {
		return ""
	}
	return a.ToolName(role.Inbox)
}

// ForAttempt returns the brief of the agent that works on a task.
func ForAttempt(s *run.State, t *run.Task, a Attempt) Brief {
	facts := attemptFacts{Attempt: a, Run: s, Task: t, Record: newRecord(s.Directions, t.ID, a.LongTextDir)}
	news := []string{"handed-back", "setbacks", "outdated-base", "untold-findings", "minor-findings", "conflicts", "base-changes", "refused", "notes", "mail", "mark", "closing"}
	first, described := []string{"directions"}, []string{"task", "acceptance", "files", "dependencies", "topics"}
	followUp := []string{"continue", "added-dependencies", "redone-dependencies", "awaited-topics"}
	if slices.ContainsFunc(t.Setbacks, func(b run.Setback) bool { return b.Cause == run.Replanned }) {
		followUp = slices.Concat([]string{"continue"}, described)
	}
	return facts.Record.attachTo(withLongTexts(a.LongTextDir, goals(s, t), func(named []LongText) Brief {
		facts.LongTexts = named
		return compose(facts, facts.Record.widen(a.MaxTokens),
			[]string{"role", "working", "tools", "sandbox", "quoting", "rules", "guide"},
			slices.Concat(first, described, []string{"run", "long-texts", "packages", "interfaces", "fixtures", "memories", "gates", "branch", "unverified", "decisions", "other-work", "earlier"}, news),
			slices.Concat(first, followUp, []string{"long-texts", "unverified", "decisions", "other-work"}, news))
	}))
}

// attemptFacts is the data for the templates of an attempt's brief.
type attemptFacts struct {
	Attempt
	Run       *run.State
	Task      *run.Task
	Record    record
	LongTexts []LongText
}

// RoleHas reports whether the role has a tool, whatever the task allows. The instructions use it, because
// they must not depend on the task.
func (f attemptFacts) RoleHas(tool string) bool { return slices.Contains(f.RoleTools(), tool) }

// Has reports whether both the role and the task allow a tool.
func (f attemptFacts) Has(tool string) bool { return slices.Contains(f.Tools(), tool) }

func (f attemptFacts) Tools() []string { return f.callable(f.Role.ToolsFor(f.Task.Tools)) }

func (f attemptFacts) RoleTools() []string { return f.callable(f.Role.Tools) }

func (f attemptFacts) TeamTools() []string { return slices.DeleteFunc(f.RoleTools(), isOwnTool) }

func (f attemptFacts) Constraints() string { return bullets(f.Task.Constraints) }

func (f attemptFacts) Acceptance() []quotation { return acceptance(f.Task) }

func (f attemptFacts) Claims() string { return claims(f.Task) }

func (f attemptFacts) Gates() []quotation { return gates(f.Run) }

func (f attemptFacts) Regenerated() []string {
	var all []string
	for _, pattern := range slices.Sorted(maps.Keys(f.Run.GateSet.Regenerate)) {
		all = append(all, pattern+": "+f.Run.GateSet.Regenerate[pattern])
	}
	return all
}

// Group lists the other tasks that land together with this task.
func (f attemptFacts) Group() string {
	var others []plan.ID
	for _, t := range f.Run.Tasks {
		if t.Group != "" && t.Group == f.Task.Group && t.ID != f.Task.ID && !t.Ended() {
			others = append(others, t.ID)
		}
	}
	return english.List(others)
}

// Dependencies describes the tasks that this task depends on, and any others that it works ahead of.
func (f attemptFacts) Dependencies() []quotation {
	ids := slices.Clone(f.Task.Dependencies())
	for _, id := range f.Task.Latest().Ahead {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return f.outcomes(ids)
}

func (f attemptFacts) AddedDependencies() []quotation { return f.outcomes(f.Task.AddedDependencies) }

// outcomes describes how the tasks ended. It quotes a task's goal only if that goal was not met, and says
// that the goal is not the reader's. Tasks that left no work come first, so that a size limit never cuts
// them.
func (f attemptFacts) outcomes(ids []plan.ID) []quotation {
	var gaps, done []quotation
	for _, id := range ids {
		t := f.Run.Task(id)
		if t.Phase == run.Skipped {
			gaps = append(gaps, quotation{fmt.Sprintf("Task %s was not needed, and did not run. The reason", id), t.Reason})
			continue
		}
		if t.Phase != run.Degraded && !t.Dropped {
			done = append(done, results(t)...)
			continue
		}
		gaps = append(gaps,
			quotation{fmt.Sprintf("Task %s was degraded, and none of its work is there. Do without it, and say what that leaves undone. The reason", id), t.Reason},
			quotation{fmt.Sprintf("What task %s was to provide, which is missing and is not your task", id), t.Goal},
			quotation{fmt.Sprintf("What task %s was to write", id), onePerLine(t.Writes)},
		)
	}
	return append(gaps, done...)
}

// Topics returns what was published on the topics that the task waited for, by its plan or by calling
// wait_for.
func (f attemptFacts) Topics() []quotation {
	return f.publications(slices.Concat(f.Task.WaitFor, f.Task.Topics))
}

// AwaitedTopics is like Topics, but only for the calls of wait_for.
func (f attemptFacts) AwaitedTopics() []quotation { return f.publications(f.Task.Topics) }

func (f attemptFacts) publications(topics []string) []quotation {
	var all []quotation
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		if p, published := f.Run.Topics[topic]; published {
			all = append(all, quotation{fmt.Sprintf("Task %s published", p.Task), strings.TrimSpace(topic + "\n" + p.Text)})
		}
	}
	return all
}

func (f attemptFacts) Decisions() []quotation { return decisions(f.Run) }

// Landed lists what the run has put on the branch, latest first.
func (f attemptFacts) Landed() []string {
	var all []string
	for _, l := range slices.Backward(f.Run.Landings[max(len(f.Run.Landings)-maxLandings, 0):]) {
		all = append(all, cmp.Or(english.List(l.Tasks), l.After.Short())+": "+english.List(l.Files))
	}
	return all
}

const maxLandings = 20

// OtherWork describes the other tasks in progress: their paths, their approach, and what they have changed
// so far.
func (f attemptFacts) OtherWork() []quotation {
	var all []quotation
	for _, t := range f.Run.Tasks {
		work := t.Unlanded()
		if t.ID == f.Task.ID || !t.HoldsLease && work == nil || slices.Contains(f.Task.Latest().Ahead, t.ID) {
			continue
		}
		var changed, symbols string
		if work != nil {
			changed, symbols = english.List(work.Files), english.List(work.ChangedSymbols)
		}
		var text strings.Builder
		for _, part := range []quotation{
			{"Its paths", english.List(slices.Concat(t.LeasePatterns()...))},
			{"Changed so far", changed},
			{"Interfaces that it changes or removes", symbols},
			{"Its approach", Clip(t.Approach(), maxName)},
		} {
			if part.text != "" {
				text.WriteString(part.label + ": " + part.text + "\n")
			}
		}
		all = append(all, quotation{fmt.Sprintf("Task %s (%s)", t.ID, t.Role), cmp.Or(text.String(), "It has not said which files it will change.")})
	}
	return all
}

// EarlierStatements returns the approach, report and answer of the task's earlier attempts.
func (f attemptFacts) EarlierStatements() []quotation {
	return []quotation{
		{"The approach that you stated", f.Task.Approach()},
		{"Your last report", describeReport(f.Task.EarlierReport())},
		{"Your last answer", f.Task.Output()},
	}
}

// maxEarlierDiff is the longest diff of a task's own work that a brief repeats, in bytes. The work is in the
// workspace, so for a longer diff the names of its files are enough.
const maxEarlierDiff = 4 << 10

func (f attemptFacts) ShowsEarlierDiff() bool { return len(f.EarlierDiff) <= maxEarlierDiff }

// UntoldFindings lists the must-fix findings that no setback gives. A task has them if something else, such
// as a gate, sent it back after a reviewer had answered.
func (f attemptFacts) UntoldFindings() string {
	var all []string
	for _, finding := range f.Run.OwnOpenFindings(f.Task) {
		if !slices.ContainsFunc(f.Task.Setbacks, func(b run.Setback) bool { return strings.Contains(b.Evidence, finding.String()) }) {
			all = append(all, finding.String())
		}
	}
	return bullets(all)
}

func (f attemptFacts) Setbacks() []quotation { return setbacks(f.Task) }

// MinorFindings lists the minor findings that the task's agent has not been told.
func (f attemptFacts) MinorFindings() string {
	var all []string
	for _, finding := range f.Task.NewMinorFindings() {
		all = append(all, finding.String())
	}
	return bullets(all)
}

// Parked reports whether the task's last turn ended because it had to wait.
func (f attemptFacts) Parked() bool {
	return slices.ContainsFunc(f.Task.Setbacks, func(b run.Setback) bool { return b.Cause == run.Parking })
}

// HandedBack reports whether a person has worked on the task since its agent last finished.
func (f attemptFacts) HandedBack() bool {
	return slices.ContainsFunc(f.Task.Setbacks, func(b run.Setback) bool { return b.Cause == run.HandedBack })
}

func (f attemptFacts) NoteText() string { return strings.Join(f.Notes, "\n\n") }

func (f attemptFacts) Mail() []run.MailSent {
	var mail []run.MailSent
	for _, m := range f.Task.Unread() {
		if m.Delivered {
			mail = append(mail, run.MailSent{From: m.From, Text: m.Text})
		}
	}
	return mail
}

// setbacks returns a task's setbacks with the latest first, so that a size limit cuts only the oldest.
func setbacks(t *run.Task) []quotation {
	var all []quotation
	for _, b := range slices.Backward(t.Setbacks) {
		label := "Before that"
		if all == nil {
			label = "What happened"
		}
		all = append(all, quotation{label, b.Summary}, quotation{"The evidence", b.Evidence})
	}
	return all
}

func decisions(s *run.State) []quotation {
	var all []quotation
	for _, note := range s.Decisions {
		all = append(all, quotation{fmt.Sprintf("Task %s decided", note.Task), note.Text})
	}
	return all
}
