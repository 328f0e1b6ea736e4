package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/plan"
)

// addFollowUpsFor adds a follow-up task for each finished consumer of a contract that t amends. The
// follow-ups land in one group with t. An unfinished consumer needs no follow-up, since it is sent back for
// a stale read.
func (d *decider) addFollowUpsFor(t *Task) (added bool) {
	consumers := slices.DeleteFunc(d.consumers(t.Work().Amends), func(c *Task) bool {
		// A consumer gets one follow-up for each landing, even if several members of the group amend
		// contracts, or a person cancels the follow-up.
		return slices.ContainsFunc(d.groups[t.Group], func(m *Task) bool { return m.followUp.Consumer == c.ID && m.Phase != Done && m.Phase != Skipped })
	})
	if len(consumers) == 0 {
		return false
	}
	d.leaveQueue(t)
	d.emit(t.ID, ContractAmended{Symbols: keys(t.Work().Amends), Consumers: ids(consumers), Group: cmp.Or(t.Group, "amended-by-"+string(t.ID))})
	d.addFollowUpTasks(consumers, string(t.ID), t.Work().Impact, plan.Task{
		Group: t.Group, Stage: t.Stage, DependsOn: []plan.ID{t.ID}, When: &plan.Condition{Task: t.ID, Is: string(Done)},
	})
	return true
}

// addFollowUpsForPerson adds the follow-up tasks for an amendment that a person has committed to the branch.
func (d *decider) addFollowUpsForPerson(amendment change.Impact) {
	if consumers := d.consumers(amendment.Amends); len(consumers) > 0 && !d.Compensating {
		group := "amended-at-" + d.Head.Short()
		d.emit("", ContractAmended{Symbols: keys(amendment.Amends), Consumers: ids(consumers), Group: group})
		d.addFollowUpTasks(consumers, Person, amendment, plan.Task{Group: group})
	}
}

// consumers returns the landed tasks that use the amended symbols, directly or through a follow-up. amends
// maps each symbol to its file. A task that changed only those files is not a consumer.
func (s *State) consumers(amends map[change.Symbol]string) (found []*Task) {
	if len(amends) == 0 {
		return nil
	}
	symbols, files := keys(amends), slices.Sorted(maps.Values(amends))
	for _, t := range s.Tasks {
		if t.Phase != Done || t.Commit == "" || len(intersection(t.Files(), files)) == len(t.Files()) {
			continue
		}
		consumer := s.byID[cmp.Or(t.followUp.Consumer, t.ID)]
		_, known := s.Rules.Roles[consumer.Role]
		if known && len(intersection(t.readSet(), symbols))+len(t.Reads.Select(files)) > 0 && !slices.Contains(found, consumer) {
			found = append(found, consumer)
		}
	}
	return found
}

// addFollowUpTasks adds a task like spec for each consumer. The tasks declare no writes, so a follow-up that
// finds nothing to change is done.
func (d *decider) addFollowUpTasks(consumers []*Task, by string, amendment change.Impact, spec plan.Task) {
	symbols := keys(amendment.Amends)
	updates := strings.Join(append([]string{amendment.Exports.DescribeAll(symbols)}, amendment.Breaking...), "\n")
	for _, c := range consumers {
		spec.Role, spec.Reads, spec.Tools, spec.Constraints = c.Role, c.Reads, c.Tools, c.Constraints
		if c.Waived(pathsWaived) { // A person changed files that the role may not.
			spec.Role, spec.Tools = defaultRole, nil
		}
		spec.Goal = fmt.Sprintf("Bring the work of %s in line with the amended contract", c.ID)
		spec.Background = fmt.Sprintf("The contract is amended by %s:\n%s\n\nTask %s built on it, and wrote %s. If that still fits, change nothing. Its goal was: %s",
			by, updates, c.ID, english.List(c.Files()), c.Goal)
		d.emit(d.addTask(string(c.ID)+"-follow-up", by, spec), FollowUpLinked{Consumer: c.ID, Symbols: symbols})
	}
}

// ContractAmended records that a task or a person changes a contract that finished tasks use. The amending
// task joins Group, which will also hold the follow-up tasks.
type ContractAmended struct {
	Symbols   []change.Symbol `json:"symbols"`
	Consumers []plan.ID       `json:"consumers"`
	Group     string          `json:"group"`
}

func (b ContractAmended) apply(s *State, e Event) {
	if t := s.byID[e.Task]; t != nil {
		t.Group, t.amending = b.Group, true
		s.rebuildIndex()
	}
}

// keepGroup stops a changed plan from moving an amending task out of the group of its follow-ups.
func (s *State) keepGroup(spec plan.Task) plan.Task {
	if t := s.byID[spec.ID]; t != nil && t.amending {
		spec.Group = t.Group
	}
	return spec
}

// FollowUpLinked records which consumer a follow-up task updates, and for which symbols. The symbols are in
// the follow-up's read set, so the follow-up is sent back if they change again.
type FollowUpLinked struct {
	Consumer plan.ID         `json:"consumer"`
	Symbols  []change.Symbol `json:"symbols"`
}

func (b FollowUpLinked) apply(s *State, e Event) { s.byID[e.Task].followUp = b }

// announce tells the test writers of t's group how t's exported symbols have changed since the writers were
// last told. If patch is set, the message includes it.
func (d *decider) announce(t *Task, work Work, patch string) {
	if t.Group == "" || t.Role == TestRole {
		return
	}
	var updates, changed []change.Symbol
	told := change.Exports{}
	for _, symbol := range union(keys(work.Exports), work.ChangedSymbols, keys(t.announced)) {
		earlier, known := t.announced[symbol]
		if known && earlier.Version == work.Exports[symbol].Version {
			continue
		}
		if updates, told[symbol] = append(updates, symbol), work.Exports[symbol]; known || slices.Contains(work.ChangedSymbols, symbol) {
			changed = append(changed, symbol)
		}
	}
	writers := slices.DeleteFunc(d.GroupOf(t), func(m *Task) bool { return m.Role != TestRole || m.Ended() })
	if len(writers) == 0 || len(updates) == 0 && patch == "" {
		return
	}
	d.emit(t.ID, ExportsAnnounced{Exports: told})
	for _, w := range writers {
		// A test writer that has finished is told only about changes to symbols that its tests use.
		if !w.submitted() || slices.ContainsFunc(changed, w.Work().ReliesOn) {
			d.emit(w.ID, MailSent{From: t.sender(), Text: strings.TrimSpace("The code that you test has changed.\n" + work.Exports.DescribeAll(updates) + "\n" + patch)})
		}
	}
}

// ExportsAnnounced records what the test writers of a group were told about a task's symbols. A symbol that
// was removed has no version.
type ExportsAnnounced struct {
	Exports change.Exports `json:"offers,omitempty"`
}

func (b ExportsAnnounced) apply(s *State, e Event) { maps.Copy(s.byID[e.Task].announced, b.Exports) }

// FilesUnderTest returns the files that a test task's tests should cover: those that this run's other tasks
// changed, in its group or among its direct and indirect dependencies.
func (s *State) FilesUnderTest(t *Task) (files []string) {
	seen := map[*Task]bool{t: true}
	for next := s.GroupOf(t); len(next) > 0; next = next[1:] {
		other := next[0]
		if !seen[other] && (other.Phase == Done || other.submitted()) && other.Role != TestRole {
			files = append(files, s.ownFiles(other)...)
		}
		for _, id := range other.Dependencies() {
			if dep := s.byID[id]; !seen[dep] && !slices.Contains(next, dep) {
				next = append(next, dep)
			}
		}
		seen[other] = true
	}
	return union(files)
}
