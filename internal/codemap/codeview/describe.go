package codeview

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
)

// These limit the lists in a brief or in the answer to a query.
const (
	maxInterfaces = 80
	maxRelated    = 15
	maxHubs       = 15
	maxUsers      = 8
)

// Focus is what a task is about.
type Focus struct {
	Goal string
	// Paths are the files that the task writes. Reads are the files that the plan says it builds on.
	Paths, Reads glob.Set
	// DependencyFiles are the files that the task's dependencies changed.
	DependencyFiles []string
}

// TaskContext describes the code around a task, as text for the task's brief.
type TaskContext struct {
	Packages, Interfaces string
	// Fixtures are the files of test data that the task can reuse, or their folders if there are many.
	Fixtures []string
}

// ForTask describes the code that a task works in and builds on.
func (v View) ForTask(ctx context.Context, commit change.Commit, f Focus) (TaskContext, error) {
	if len(f.Paths) > 0 && !slices.ContainsFunc(slices.Concat(f.Paths, f.Reads), mayMatchCode) {
		return TaskContext{}, nil
	}
	m, err := v.At(ctx, commit)
	if err != nil {
		return TaskContext{}, err
	}
	var dependencyFiles glob.Set
	for _, file := range first(f.DependencyFiles, maxInterfaces) {
		dependencyFiles = append(dependencyFiles, glob.Literal(file))
	}
	needed := first(slices.Concat(m.DeclaredIn(f.Reads), m.DeclaredIn(dependencyFiles), m.UsedBy(f.Paths)), maxInterfaces)
	needed = append(needed, m.Search(f.Goal, maxRelated)...)

	graph, paths := m.Graph(), f.Paths
	if len(paths) == 0 { // The task names no paths. It will probably work near these interfaces.
		for _, i := range needed {
			paths = append(paths, i.File)
		}
	}
	own := ownPackages(graph, paths)
	near := slices.DeleteFunc(slices.Clone(graph.Packages), func(p codemap.Package) bool {
		return !slices.ContainsFunc(own, func(o codemap.Package) bool { return o.Dir == p.Dir || slices.Contains(o.DependsOn, p.Name) })
	})
	return TaskContext{Packages: describePackages(near), Interfaces: describeInterfaces(needed, nil), Fixtures: fixturesNear(m, near)}, nil
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

var fixtures = glob.Set{"**/{fixtures,__fixtures__,testdata,factories,__mocks__}/**", "**/conftest.py", "**/{fixtures,factories}.*"}

// fixturesNear returns the test data for a task in the packages near. It leaves out test data that belongs
// to other packages.
func fixturesNear(m *codemap.Map, near []codemap.Package) []string {
	found := slices.DeleteFunc(fixtures.Select(m.Files()), func(file string) bool {
		owner, owned := m.Graph().Owner(file)
		return owned && !fixtures.Match(owner.Dir+"/file") && !slices.ContainsFunc(near, func(p codemap.Package) bool { return p.Dir == owner.Dir })
	})
	if len(found) <= maxRelated {
		return found
	}
	for i, file := range found {
		if dir := path.Dir(file); dir != "." {
			found[i] = dir + "/"
		}
	}
	slices.Sort(found)
	return first(slices.Compact(found), maxInterfaces)
}

func mayMatchCode(pattern string) bool {
	return !slices.Contains([]string{".md", ".txt"}, path.Ext(pattern))
}

// ownPackages returns the packages that contain the paths, and the packages that the paths contain.
func ownPackages(graph codemap.Graph, paths glob.Set) (own []codemap.Package) {
	for _, pattern := range paths {
		if p, ok := graph.Owner(pattern + "/file"); ok {
			own = append(own, p)
		}
	}
	for _, p := range graph.Packages {
		if paths.Match(path.Join(p.Dir, "file")) {
			own = append(own, p)
		}
	}
	return own
}

// Overview describes a repository's code, as text for the planner.
type Overview struct {
	// Packages describes all packages. Common describes the packages that several others depend on.
	// Interfaces describes the interfaces that match the goal.
	Packages, Common, Interfaces string
	Hubs                         []codemap.Hub
}

// Overview describes a commit for the planner of a goal.
func (v View) Overview(ctx context.Context, commit change.Commit, goal string) (Overview, error) {
	m, err := v.At(ctx, commit)
	if err != nil {
		return Overview{}, err
	}
	packages := m.Graph().Packages
	return Overview{
		Packages: describePackages(packages), Common: describeCommon(packages),
		Interfaces: describeInterfaces(m.Search(goal, 2*maxRelated), nil), Hubs: m.Hubs(maxHubs),
	}, nil
}

func describeCommon(packages []codemap.Package) string {
	dependants := map[string]int{}
	for _, p := range packages {
		for _, name := range p.DependsOn {
			dependants[name]++
		}
	}
	common := slices.DeleteFunc(slices.Clone(packages), func(p codemap.Package) bool { return dependants[p.Name] < 2 })
	slices.SortStableFunc(common, func(a, b codemap.Package) int { return dependants[b.Name] - dependants[a.Name] })
	var text strings.Builder
	for _, p := range first(common, maxHubs) {
		fmt.Fprintf(&text, "%s/: a package that %d others depend on\n", p.Dir, dependants[p.Name])
	}
	return text.String()
}

// Query answers an agent's question about a symbol, a path or a subject. It also returns the symbols that
// the agent asked for by name or path, because the agent means to build on them. Symbols that only match a
// subject are not returned; they count once the agent's code uses them.
func (v View) Query(ctx context.Context, commit change.Commit, query string) (string, []change.Symbol, error) {
	m, err := v.At(ctx, commit)
	if err != nil {
		return "", nil, err
	}
	related := m.Search(query, maxRelated)
	named := slices.DeleteFunc(slices.Clone(related), func(i codemap.Interface) bool { return i.Name != query && string(i.ID) != query })
	if len(named) == 0 && glob.Validate(query) == nil {
		named = first(m.DeclaredIn(glob.Set{query}), maxInterfaces)
	}
	if len(named) == 0 {
		return describeInterfaces(related, m.Users), nil, nil
	}
	var asked []change.Symbol
	for _, i := range named {
		asked = append(asked, change.Symbol(i.ID))
	}
	return describeInterfaces(named, m.Users), asked, nil
}

func describePackages(packages []codemap.Package) string {
	var text strings.Builder
	for _, p := range packages {
		fmt.Fprintf(&text, "%s in %s", p.Name, p.Dir)
		if len(p.DependsOn) > 0 {
			fmt.Fprintf(&text, ", depends on %s", english.List(p.DependsOn))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func describeInterfaces(interfaces []codemap.Interface, users func(codemap.ID) []string) string {
	var text strings.Builder
	seen := map[codemap.ID]bool{}
	for _, i := range interfaces {
		if seen[i.ID] {
			continue
		}
		seen[i.ID] = true
		fmt.Fprintf(&text, "%s:%d: %s\n", i.File, i.Line, cmp.Or(i.Signature, "(generated, huge or not parsed, so read the file itself)"))
		if users == nil {
			continue
		}
		if files := users(i.ID); len(files) > 0 {
			fmt.Fprintf(&text, "  used by %d: %s\n", len(files), english.List(first(files, maxUsers)))
		}
	}
	return text.String()
}
