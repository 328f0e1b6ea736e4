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
	"github.com/symphony/symphony/internal/noise"
)

// These limit the lists in a brief or in the answer to a query.
const (
	maxInterfaces   = 80
	maxRelated      = 15
	maxLikelyPlaces = 3
	maxFixtures     = 8
	maxHubs         = 15
	maxUsers        = 8
)

// These limit the bytes of the interfaces that are ranked for a brief. Ranking is less sure without a task's paths.
const (
	budgetWithPaths = 24000
	budgetForGoal   = 2500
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
	budget := budgetWithPaths
	if len(f.Paths) == 0 {
		budget = budgetForGoal
	}
	given := first(slices.Concat(m.DeclaredIn(f.Reads), m.DeclaredIn(dependencyFiles)), maxInterfaces)
	ranked := m.Relevant(f.Goal, f.Paths, budget)

	graph, paths := m.Graph(), f.Paths
	if len(paths) == 0 { // The task names no paths. It will probably work near the first interfaces.
		paths = filesOf(first(slices.Concat(given, ranked), maxLikelyPlaces))
	}
	needed := slices.Concat(given, inFileOrder(ranked))
	own := ownPackages(graph, paths)
	near := slices.DeleteFunc(slices.Clone(graph.Packages), func(p codemap.Package) bool {
		return !slices.ContainsFunc(own, func(o codemap.Package) bool { return o.Dir == p.Dir || slices.Contains(o.DependsOn, p.Name) })
	})
	fixtures, err := v.fixturesNear(ctx, m, near, paths)
	return TaskContext{
		Packages:   describePackages(packagesToShow(near, own, ownPackages(graph, filesOf(needed))), near),
		Interfaces: describeInterfaces(needed, nil), Fixtures: fixtures,
	}, err
}

// packagesToShow returns a task's own packages, and the near packages that offer one of its interfaces. Only its
// own packages keep their lists of dependencies.
func packagesToShow(near, own, offering []codemap.Package) (shown []codemap.Package) {
	for _, p := range near {
		if hasPackage(own, p) {
			shown = append(shown, p)
		} else if hasPackage(offering, p) {
			shown = append(shown, codemap.Package{Name: p.Name, Dir: p.Dir})
		}
	}
	return shown
}

// inFileOrder sorts interfaces by file and line, so that a type and its members are read together.
func inFileOrder(interfaces []codemap.Interface) []codemap.Interface {
	return slices.SortedStableFunc(slices.Values(interfaces), func(a, b codemap.Interface) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func filesOf(interfaces []codemap.Interface) (files glob.Set) {
	for _, i := range interfaces {
		files = append(files, glob.Literal(i.File))
	}
	return files
}

func hasPackage(packages []codemap.Package, p codemap.Package) bool {
	return slices.ContainsFunc(packages, func(other codemap.Package) bool { return other.Dir == p.Dir })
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
	// Interfaces describes the interfaces that the goal will probably need.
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
		Packages: describePackages(packages, packages), Common: describeCommon(packages),
		Interfaces: describeInterfaces(inFileOrder(m.Relevant(goal, nil, budgetForGoal)), nil),
		Hubs:       slices.DeleteFunc(m.Hubs(maxHubs), func(h codemap.Hub) bool { return noise.IsCredential(h.File) }),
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

// describePackages lists the shown packages with their dependencies. If the name of a known dependency ends with its
// folder, as a Go import path does, the folder stands for the name.
func describePackages(shown, known []codemap.Package) string {
	folders := map[string]string{}
	for _, p := range known {
		if strings.HasSuffix(p.Name, "/"+p.Dir) {
			folders[p.Name] = p.Dir + "/"
		}
	}
	var text strings.Builder
	for _, p := range shown {
		fmt.Fprintf(&text, "%s in %s", p.Name, p.Dir)
		var dependencies []string
		for _, name := range p.DependsOn {
			dependencies = append(dependencies, cmp.Or(folders[name], name))
		}
		if len(dependencies) > 0 {
			fmt.Fprintf(&text, ", depends on %s", english.List(dependencies))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func describeInterfaces(interfaces []codemap.Interface, users func(codemap.ID) []string) string {
	var text strings.Builder
	seen := map[codemap.ID]bool{}
	for _, i := range interfaces {
		if seen[i.ID] || noise.IsCredential(i.File) {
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
