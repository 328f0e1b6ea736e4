package run_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// The files of the model repository.
const (
	guardedFile   = "lib/common"
	sharedFile    = "routes"
	lockFile      = "lock"
	protectedFile = "ci"
	legacyFile    = "legacy"   // while it is "rotten", the lint gate fails
	makeFile      = "Makefile" // a gate is found from it
	upstreamFile  = "upstream" // only the base branch changes it
)

var (
	sourceFiles  = []string{"a/1", "a/2", "b/1", "b/2", "c/1", "c/2", "d/1", "d/2"}
	everyFile    = append([]string{guardedFile, sharedFile, lockFile, protectedFile, legacyFile, makeFile}, sourceFiles...)
	trackedFiles = append([]string{upstreamFile}, everyFile...)
)

func merges(file string) bool { return file == sharedFile || file == lockFile }

// tree maps a file to its content, which is a list of words.
type tree map[string]string

func (t tree) has(word string) bool {
	for _, content := range t {
		if strings.Contains(content, word) {
			return true
		}
	}
	return false
}

// passes is every gate. Two changes that each pass can fail together.
func (t tree) passes(gate string) bool {
	switch gate {
	case "build":
		return !t.has("renames") || !t.has("calls")
	case "test":
		return !t.has("bug")
	case "lint":
		return t[legacyFile] != "rotten"
	default:
		return t[makeFile] != ""
	}
}

func (t tree) accepts(task plan.ID) bool { return !t.has("misses(" + string(task) + ")") }

func (t tree) changed(to tree) (files []string) {
	for _, file := range trackedFiles {
		if t[file] != to[file] {
			files = append(files, file)
		}
	}
	return files
}

type commit struct {
	tree
	parent change.Commit
	tasks  []plan.ID // its trailers
	revert bool
	// base is the latest commit of the base branch that it contains.
	base change.Commit
}

// repo is an abstract git.
type repo struct {
	commits map[change.Commit]commit
	// base is the commit that the run began on, and baseTip is where the base branch is now.
	base, baseTip change.Commit
	branch        change.Commit
}

func (r *repo) commit(c commit) change.Commit {
	id := change.Commit(fmt.Sprint("c", len(r.commits)))
	c.base = cmp.Or(c.base, r.commits[c.parent].base)
	r.commits[id] = c
	return id
}

func (r *repo) commitToBase(files tree, parent change.Commit) change.Commit {
	id := r.commit(commit{})
	r.commits[id] = commit{tree: files, parent: parent, base: id}
	return id
}

func (r *repo) tree(id change.Commit) tree { return r.commits[id].tree }

func (r *repo) contains(tip, ancestor change.Commit) bool {
	for tip != "" && tip != ancestor {
		tip = r.commits[tip].parent
	}
	return tip != ""
}

// merge applies a change to a tree, by a three-way merge.
func (r *repo) merge(onto tree, change change.Change) (merged tree, conflicts []string) {
	before, after := r.tree(change.Before), r.tree(change.After)
	merged = maps.Clone(onto)
	for _, file := range before.changed(after) {
		switch {
		case onto[file] == before[file] || onto[file] == after[file]:
			merged[file] = after[file]
		case merges(file):
			allocations := slices.Concat(without(onto[file], strings.Join(without(before[file], after[file]), " ")), without(after[file], before[file]))
			merged[file] = strings.Join(slices.Compact(slices.Sorted(slices.Values(allocations))), " ")
		default:
			merged[file], conflicts = "<<< "+onto[file]+" === "+after[file], append(conflicts, file)
		}
	}
	return merged, conflicts
}

func without(allocations, others string) []string {
	return slices.DeleteFunc(strings.Fields(allocations), func(word string) bool { return slices.Contains(strings.Fields(others), word) })
}

// build applies the parts of a candidate to a commit, up to the first that conflicts.
func (r *repo) build(onto change.Commit, parts []run.Part) (built tree, conflicting plan.ID) {
	built = r.tree(onto)
	for _, part := range parts {
		var conflicts []string
		if built, conflicts = r.merge(built, part.Change); len(conflicts) > 0 {
			return nil, part.Task
		}
	}
	return built, ""
}

// inspect is the look at a diff that follows an attempt.
func (r *repo) inspect(change change.Change) run.Work {
	before, after := r.tree(change.Before), r.tree(change.After)
	work := run.Work{Change: change, Files: before.changed(after), Impact: impact(before, after)}
	for _, file := range work.Files {
		work.Contents = append(work.Contents, "="+after[file])
		work.Digest += fmt.Sprint(file, without(before[file], after[file]), without(after[file], before[file]))
		if strings.Contains(after[file], "<<<") {
			work.CheckFailures = append(work.CheckFailures, "conflict markers in "+file)
		}
		if file == protectedFile {
			work.ApprovalReasons = append(work.ApprovalReasons, file+" is protected")
		}
	}
	if work.CheckFailures == nil && slices.Contains(work.Files, legacyFile) && len(work.Files) > 1 {
		work.CheckFailures, work.Waivable = []string{"a test is deleted"}, true
	}
	return work
}
