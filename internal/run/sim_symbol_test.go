package run_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Each source file that exists exports one symbol. Its content may hold
// sig(VERSION), uses(FILE) and lib(VERSION); the rest is its body.

var (
	contractFiles = []string{"a/1", "c/1"}
	signature     = regexp.MustCompile(`,sig\([^)]*\)`)
	use           = regexp.MustCompile(`uses\(([^)]*)\)`)
	library       = regexp.MustCompile(`lib\(([^)]*)\)`)
)

func symbolOf(file string) change.Symbol { return change.Symbol(file + "#f") }

func fileOf(symbol change.Symbol) string { return strings.TrimSuffix(string(symbol), "#f") }

// version is empty if the file is not there.
func (t tree) version(file string) string {
	if t[file] == "" {
		return ""
	}
	return "v" + signature.FindString(t[file])
}

func (t tree) libraries(file string) []change.Library {
	if m := library.FindStringSubmatch(t[file]); m != nil {
		return []change.Library{{Name: "lib", Version: m[1], Manifest: file}}
	}
	return nil
}

// impact is the code map.
func impact(before, after tree) change.Impact {
	i := change.Impact{Exports: change.Exports{}, Amends: map[change.Symbol]string{}}
	for _, file := range before.changed(after) {
		if !slices.Contains(sourceFiles, file) {
			continue
		}
		symbol, old, now := symbolOf(file), before.version(file), after.version(file)
		if old != now && now != "" {
			i.Exports[symbol] = change.Export{Version: now}
		}
		if old != now && old != "" {
			if i.ChangedSymbols = append(i.ChangedSymbols, symbol); slices.Contains(contractFiles, file) {
				i.Amends[symbol] = file
			}
		}
		for _, m := range use.FindAllStringSubmatch(after[file], -1) {
			if after[m[1]] == "" {
				i.Missing = append(i.Missing, symbolOf(m[1]))
			} else {
				i.Uses = append(i.Uses, symbolOf(m[1]))
			}
		}
		if had, has := before.libraries(file), after.libraries(file); !slices.Equal(had, has) {
			i.Libraries, i.RemovedLibraries = append(i.Libraries, has...), append(i.RemovedLibraries, had...)
		}
	}
	// The log keeps no empty map.
	if len(i.Exports) == 0 {
		i.Exports = nil
	}
	if len(i.Amends) == 0 {
		i.Amends = nil
	}
	return i
}

// code returns what an edit of a source file says of symbols and libraries.
func (w *world) code(old string) string {
	allocations := signature.FindString(old)
	if w.risk("new signature", 0.3) {
		allocations = fmt.Sprintf(",sig(%d)", w.IntN(3))
	}
	if w.risk("use", 0.3) {
		allocations += ",uses(" + pick(w, slices.Concat(sourceFiles, contractFiles)) + ")"
	}
	if w.risk("library", 0.1) {
		allocations += fmt.Sprintf(",lib(%d)", w.IntN(2))
	}
	return allocations
}

func (w *world) snapshot(j *job) run.Work {
	work := w.inspect(change.Change{Before: j.turn.before, After: w.commit(commit{tree: j.turn.files})})
	work.BaseConflicts = j.turn.baseConflicts
	return work
}

// liveSnapshot takes a live snapshot of a working agent's files.
func (w *world) liveSnapshot(j *job) run.SnapshotTaken {
	g := run.SnapshotTaken{Job: j.id, Work: w.snapshot(j)}
	competing := w.state.CompetingWork(w.state.Task(j.task), g.Work.Files)
	for _, other := range w.tasks {
		if theirs, ok := competing[other.ID]; ok {
			g.Overlaps = append(g.Overlaps, run.Overlap{Task: other.ID, Paths: theirs.Files})
		}
	}
	return g
}

func (w *world) query(j *job) run.SymbolsQueried {
	q := run.SymbolsQueried{Job: j.id}
	if file := pick(w, sourceFiles); w.tree(j.turn.before)[file] != "" {
		q.Symbols = []change.Symbol{symbolOf(file)}
	}
	return q
}

func (t *taskRecord) symbols() []change.Symbol { return slices.Concat(t.queried, t.work.Uses) }

// auditReadSet requires that each symbol which a task reads is as the task last saw it.
func (w *world) auditReadSet(t *taskRecord, onto tree) {
	seen := w.tree(t.work.Before)
	if t.merges != nil && t.attempts > 0 { // Its agent was given the merged tree.
		onto, _ = w.merge(onto, t.merges.Theirs)
	}
	for _, symbol := range t.symbols() {
		file := fileOf(symbol)
		w.require(seen[file] == "" || seen.version(file) == onto.version(file), "stale read: %s lands although %s moved under it", t.ID, symbol)
		w.reach("a task lands although a body changed under it", seen[file] != "" && seen[file] != onto[file])
	}
}

// auditAmendments holds that no contract is amended without a follow-up for each task that built on it.
func (w *world) auditAmendments(parts []run.Part) {
	for _, part := range parts {
		t := w.task(part.Task)
		for _, file := range contractFiles {
			if t.work.Amends[symbolOf(file)] == "" {
				continue
			}
			for _, c := range w.tasks {
				author := !slices.ContainsFunc(c.work.Files, func(f string) bool { return t.work.Amends[symbolOf(f)] == "" })
				if c.ended != run.Done || c.landedIn == "" || author || !c.Reads.Match(file) && !slices.Contains(c.symbols(), symbolOf(file)) {
					continue
				}
				w.require(w.followed(c.consumer(), parts), "contracts: %s amends %s, and %s does not follow", t.ID, file, c.ID)
				w.reach("an amendment lands with its follow-ups", true)
			}
		}
	}
}

func (t *taskRecord) consumer() plan.ID {
	if t.follows != "" {
		return t.follows
	}
	return t.ID
}

// followed says that a consumer's follow-up is among the parts, or was given up by a person.
func (w *world) followed(consumer plan.ID, parts []run.Part) bool {
	return slices.ContainsFunc(w.tasks, func(f *taskRecord) bool {
		return f.follows == consumer && (f.ended == run.Degraded || slices.ContainsFunc(parts, func(p run.Part) bool { return p.Task == f.ID }))
	})
}

// auditClash holds that the arbiter stops only a task that is at work, or that a person told to give way.
func (w *world) auditClash(c run.Clash) {
	about, _, _ := strings.Cut(c.About, " ")
	if strings.Contains(about, "#") {
		about = "moved"
	}
	w.reach("clash: "+about, true)
	w.reach("remedy: "+string(c.Remedy), true)
	w.require(c.Earlier != c.Later && !w.task(c.Later).finished, "arbiter: %s has finished, and is told to give way to %s", c.Later, c.Earlier)
}
