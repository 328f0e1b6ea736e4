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
	if len(t.Work.Amends) == 0 {
		return false
	}
	symbols := slices.Sorted(maps.Keys(t.Work.Amends))
	files := slices.Sorted(maps.Values(t.Work.Amends))
	consumers := slices.DeleteFunc(slices.Clone(d.Tasks), func(c *Task) bool {
		_, known := d.Rules.Roles[c.Role]
		if !known || c.Commit == "" || c.Phase != Done || c.follows != "" || c.ID == t.follows || slices.Contains(t.followedUp, c.ID) {
			return true
		}
		return len(common(c.Work.Uses, symbols))+len(c.Reads.Select(files)) == 0
	})
	if len(consumers) == 0 {
		return false
	}
	if t.Phase == Queued {
		d.withdraw(t)
	}
	d.emit(t.ID, Amended{Symbols: symbols, Consumers: ids(consumers), Group: cmp.Or(t.Group, "amended-by-"+string(t.ID))})
	for _, c := range consumers {
		added := d.addTask(string(c.ID)+"-follow-up", string(t.ID), plan.Task{
			Role: c.Role, Group: t.Group, DependsOn: []plan.ID{t.ID}, Reads: c.Reads, Stage: t.Stage,
			Goal: fmt.Sprintf("Bring the work of %s in line with the amended contract", c.ID),
			Background: strings.TrimSpace(fmt.Sprintf("%s amends %s.\n%s wrote %s, for this goal: %s\n%s",
				t.ID, List(symbols), c.ID, List(c.Files()), c.Goal, strings.Join(t.Work.Breaking, "\n"))),
		})
		d.emit(added, Follows{Consumer: c.ID})
	}
	return true
}

// Amended records that a task changes a contract on which finished tasks were
// built. The task joins Group, where their follow-ups will be.
type Amended struct {
	Symbols   []Symbol  `json:"symbols"`
	Consumers []plan.ID `json:"consumers"`
	Group     string    `json:"group"`
}

func (b Amended) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.Group, t.followedUp = b.Group, slices.Concat(t.followedUp, b.Consumers)
	s.reindex()
}

// Follows records whose work a follow-up task brings up to date.
type Follows struct {
	Consumer plan.ID `json:"consumer"`
}

func (b Follows) apply(s *State, e Event) { s.byID[e.Task].follows = b.Consumer }

// announce tells the test writers of t's group how its interfaces have changed
// since they were last told. With a patch, it shows them that too.
func (d *decider) announce(t *Task, work Work, patch string) {
	if t.Group == "" || t.Role == TestRole {
		return
	}
	var news, changed []Symbol
	for _, symbol := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(work.Offers)), work.Moved, slices.Collect(maps.Keys(t.announced))))) {
		earlier, told := t.announced[symbol]
		if slices.Contains(news, symbol) || told && earlier == work.Offers[symbol] {
			continue
		}
		if news = append(news, symbol); told || slices.Contains(work.Moved, symbol) {
			changed = append(changed, symbol)
		}
	}
	var text strings.Builder
	signatures := map[Symbol]string{}
	for _, symbol := range news {
		signatures[symbol] = work.Offers[symbol]
		fmt.Fprintf(&text, "\n%s: %s", symbol, cmp.Or(work.Offers[symbol], "removed"))
	}
	writers := slices.DeleteFunc(d.members(t), func(m *Task) bool { return m.Role != TestRole || m.Ended() })
	if len(writers) == 0 || len(news) == 0 && patch == "" {
		return
	}
	d.emit(t.ID, Announced{Signatures: signatures})
	for _, w := range writers {
		// One who has finished is called back only for a change to what its tests use.
		if !w.submitted() || len(common(changed, slices.Concat(w.Work.Uses, w.Work.Missing))) > 0 {
			d.emit(w.ID, MailSent{From: string(t.ID), Text: strings.TrimSpace("The code that you test has changed." + text.String() + "\n" + patch)})
		}
	}
}

// Announced records the signatures that a task's test writers have been told of.
type Announced struct {
	Signatures map[Symbol]string `json:"signatures,omitempty"`
}

func (b Announced) apply(s *State, e Event) { maps.Copy(s.byID[e.Task].announced, b.Signatures) }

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
	return common(files, files)
}

// Library is an outside dependency, at the version that a change wants.
type Library struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Manifest string `json:"manifest"`
}

// reconcileLibraries calls on the dependency role when t and another task want
// different versions of one library.
func (d *decider) reconcileLibraries(t *Task) {
	if _, known := d.Rules.Roles[DependencyRole]; !known || t.Role == DependencyRole {
		return
	}
	for _, ours := range t.Work.Libraries {
		goal := "Settle on one version of " + ours.Name
		for _, other := range d.Tasks {
			if other == t || other.Phase != Done && !other.submitted() || slices.ContainsFunc(d.open, func(o *Task) bool { return o.Goal == goal }) {
				continue
			}
			for _, theirs := range other.Work.Libraries {
				upgrade := theirs.Manifest == ours.Manifest && other.Phase == Done && other.endedAt < t.startedAt
				if theirs.Name == ours.Name && theirs.Version != ours.Version && !upgrade {
					d.addTask(DependencyRole, string(t.ID), plan.Task{
						Role: DependencyRole, Goal: goal, DependsOn: []plan.ID{other.ID, t.ID},
						Background: fmt.Sprintf("%s wants %s in %s, and %s wants %s in %s.", other.ID, theirs.Version, theirs.Manifest, t.ID, ours.Version, ours.Manifest),
					})
					break
				}
			}
		}
	}
}
