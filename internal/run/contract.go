package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// followUp gives each finished consumer of a contract that t amends a new task,
// which lands in one group with t. Unfinished ones go back as stale reads.
func (d *decider) followUp(t *Task) (added bool) {
	consumers := slices.DeleteFunc(d.consumers(t.Work.Amends), func(c *Task) bool {
		// One follow-up is enough for a landing, whichever member amends, and even if a person gives it up.
		return slices.ContainsFunc(d.groups[t.Group], func(m *Task) bool { return m.follows == c.ID && m.Phase != Done && m.Phase != Skipped })
	})
	if len(consumers) == 0 {
		return false
	}
	if t.Phase == Queued {
		d.withdraw(t)
	}
	d.emit(t.ID, Amended{Symbols: keys(t.Work.Amends), Consumers: ids(consumers), Group: cmp.Or(t.Group, "amended-by-"+string(t.ID))})
	d.addFollowUps(consumers, string(t.ID), t.Work.Impact, plan.Task{
		Group: t.Group, Stage: t.Stage, DependsOn: []plan.ID{t.ID}, When: &plan.Condition{Task: t.ID, Is: string(Done)},
	})
	return true
}

// followPerson does the same for an amendment that a person has put on the branch.
func (d *decider) followPerson(amendment Impact) {
	if consumers := d.consumers(amendment.Amends); len(consumers) > 0 && !d.Compensating {
		group := "amended-at-" + d.Head.Short()
		d.emit("", Amended{Symbols: keys(amendment.Amends), Consumers: ids(consumers), Group: group})
		d.addFollowUps(consumers, Person, amendment, plan.Task{Group: group})
	}
}

// consumers returns the landed tasks that built on these parts of contracts,
// themselves or through a follow-up. A contract's author is not among them.
func (s *State) consumers(amends map[Symbol]string) (found []*Task) {
	if len(amends) == 0 {
		return nil
	}
	symbols, files := keys(amends), slices.Sorted(maps.Values(amends))
	for _, t := range s.Tasks {
		if t.Phase != Done || t.Commit == "" || len(common(t.Files(), files)) == len(t.Files()) {
			continue
		}
		consumer := s.byID[cmp.Or(t.follows, t.ID)]
		_, known := s.Rules.Roles[consumer.Role]
		if known && len(common(t.stamps(), symbols))+len(t.Reads.Select(files)) > 0 && !slices.Contains(found, consumer) {
			found = append(found, consumer)
		}
	}
	return found
}

// addFollowUps completes spec for each consumer. It has no writes, so that one
// which finds nothing to change is done.
func (d *decider) addFollowUps(consumers []*Task, by string, amendment Impact, spec plan.Task) {
	symbols := keys(amendment.Amends)
	news := strings.Join(append([]string{amendment.Offers.describe(symbols)}, amendment.Breaking...), "\n")
	for _, c := range consumers {
		spec.Role, spec.Reads, spec.Tools, spec.Constraints = c.Role, c.Reads, c.Tools, c.Constraints
		spec.Goal = fmt.Sprintf("Bring the work of %s in line with the amended contract", c.ID)
		spec.Background = fmt.Sprintf("The contract is amended by %s:\n%s\n\nTask %s built on it, and wrote %s. If that still fits, change nothing. Its goal was: %s",
			by, news, c.ID, List(c.Files()), c.Goal)
		d.emit(d.addTask(string(c.ID)+"-follow-up", by, spec), Follows{Consumer: c.ID, Symbols: symbols})
	}
}

// Amended records that a task, or a person, changes a contract on which finished
// tasks were built. The task joins Group, where their follow-ups will be.
type Amended struct {
	Symbols   []Symbol  `json:"symbols"`
	Consumers []plan.ID `json:"consumers"`
	Group     string    `json:"group"`
}

func (b Amended) apply(s *State, e Event) {
	if t := s.byID[e.Task]; t != nil {
		t.Group, t.amending = b.Group, true
		s.reindex()
	}
}

// keepGroup keeps a changed plan from parting an amendment from its follow-ups.
func (s *State) keepGroup(spec plan.Task) plan.Task {
	if t := s.byID[spec.ID]; t != nil && t.amending {
		spec.Group = t.Group
	}
	return spec
}

// Follows records whose work a follow-up task brings up to date, and with which
// symbols. It reads those, so it goes back if the amendment changes again.
type Follows struct {
	Consumer plan.ID  `json:"consumer"`
	Symbols  []Symbol `json:"symbols"`
}

func (b Follows) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.follows, t.queried = b.Consumer, b.Symbols
}

// announce tells the test writers of t's group how its interfaces have changed
// since they were last told. With a patch, it shows them that too.
func (d *decider) announce(t *Task, work Work, patch string) {
	if t.Group == "" || t.Role == TestRole {
		return
	}
	var news, changed []Symbol
	told := Offers{}
	for _, symbol := range union(keys(work.Offers), work.Moved, keys(t.announced)) {
		earlier, known := t.announced[symbol]
		if known && earlier.Version == work.Offers[symbol].Version {
			continue
		}
		if news, told[symbol] = append(news, symbol), work.Offers[symbol]; known || slices.Contains(work.Moved, symbol) {
			changed = append(changed, symbol)
		}
	}
	writers := slices.DeleteFunc(d.members(t), func(m *Task) bool { return m.Role != TestRole || m.Ended() })
	if len(writers) == 0 || len(news) == 0 && patch == "" {
		return
	}
	d.emit(t.ID, Announced{Offers: told})
	for _, w := range writers {
		// One who has finished is called back only for a change to what its tests use.
		if !w.submitted() || slices.ContainsFunc(changed, w.Work.reliesOn) {
			d.emit(w.ID, MailSent{From: string(t.ID), Text: strings.TrimSpace("The code that you test has changed.\n" + work.Offers.describe(news) + "\n" + patch)})
		}
	}
}

func (i Impact) reliesOn(symbol Symbol) bool {
	return slices.Contains(i.Uses, symbol) || slices.ContainsFunc(i.Missing, func(missing Symbol) bool { return missing.metBy(symbol) })
}

// Announced records what a task's test writers have been told of its symbols.
// One that is gone has no version.
type Announced struct {
	Offers Offers `json:"offers,omitempty"`
}

func (b Announced) apply(s *State, e Event) { maps.Copy(s.byID[e.Task].announced, b.Offers) }

// Covered returns the files that a test task's tests are about, as far as this
// run wrote them: those of its group, and of all that it depends on.
func (s *State) Covered(t *Task) (files []string) {
	seen := map[*Task]bool{t: true}
	for next := s.members(t); len(next) > 0; next = next[1:] {
		other := next[0]
		if !seen[other] && (other.Phase == Done || sameGroup(t, other) && other.submitted()) && other.Role != TestRole {
			files = append(files, s.ownFiles(other)...)
		}
		for _, id := range other.Upstream() {
			if dep := s.byID[id]; !seen[dep] && !slices.Contains(next, dep) {
				next = append(next, dep)
			}
		}
		seen[other] = true
	}
	return union(files)
}
