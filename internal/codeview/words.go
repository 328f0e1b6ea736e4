package codeview

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

// How much of each kind a brief or an answer lists.
const (
	maxInterfaces = 80
	maxRelated    = 15
	maxHubs       = 15
	maxUsers      = 8
)

// Surroundings is the code around a task.
type Surroundings struct {
	Packages, Interfaces string
}

var fixtures = glob.Set{"**/{fixtures,__fixtures__,testdata,factories,__mocks__}/**", "**/conftest.py", "**/{fixtures,factories}.*"}

// Around describes the code that a task works in: its paths, and those that it reads.
func (v View) Around(ctx context.Context, commit run.Commit, goal string, paths, reads glob.Set) (Surroundings, error) {
	if all := slices.Concat(paths, reads); len(all) > 0 && !slices.ContainsFunc(all, mayBeCode) {
		return Surroundings{}, nil
	}
	m, err := v.At(ctx, commit)
	if err != nil {
		return Surroundings{}, err
	}
	graph := m.Graph()
	own := ownPackages(graph, paths)
	near := slices.DeleteFunc(slices.Clone(graph.Packages), func(p codemap.Package) bool {
		return !slices.ContainsFunc(own, func(o codemap.Package) bool { return o.Dir == p.Dir || slices.Contains(o.DependsOn, p.Name) })
	})
	needed := slices.Concat(m.In(reads), m.UsedBy(paths))
	needed = slices.Concat(needed[:min(len(needed), maxInterfaces)], m.Search(goal, maxRelated))
	return Surroundings{Packages: describePackages(near), Interfaces: describeInterfaces(needed, nil)}, nil
}

// Fixtures picks the shared test data out of a repository's files.
func Fixtures(files []string) []string {
	found := fixtures.Select(files)
	if len(found) <= maxRelated {
		return found
	}
	for i, file := range found {
		if dir := path.Dir(file); dir != "." {
			found[i] = dir + "/"
		}
	}
	found = slices.Compact(found)
	return found[:min(len(found), maxInterfaces)]
}

func mayBeCode(pattern string) bool {
	return !slices.Contains([]string{".md", ".txt"}, path.Ext(pattern))
}

// ownPackages returns the packages that paths lie in, or that lie in them.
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

// Overview describes all packages and the hub files, for the planner.
func (v View) Overview(ctx context.Context, commit run.Commit) (packages, hubs string, err error) {
	m, err := v.At(ctx, commit)
	if err != nil {
		return "", "", err
	}
	for _, hub := range m.Hubs(maxHubs) {
		hubs += fmt.Sprintf("%s: used by %d files\n", hub.File, hub.Users)
	}
	return describePackages(m.Graph().Packages), hubs, nil
}

// Query answers an agent that asks about a symbol, a path or a subject. The
// symbols in the answer are returned too, since it may now build on them.
func (v View) Query(ctx context.Context, commit run.Commit, query string) (string, []run.Symbol, error) {
	m, err := v.At(ctx, commit)
	if err != nil {
		return "", nil, err
	}
	related := m.Search(query, maxRelated)
	named := slices.DeleteFunc(slices.Clone(related), func(i codemap.Interface) bool { return i.Name != query })
	if i, ok := m.Interface(codemap.ID(query)); ok {
		named = []codemap.Interface{i}
	} else if len(named) == 0 && glob.Check(query) == nil {
		named = m.In(glob.Set{query})
	}
	if named = named[:min(len(named), maxInterfaces)]; len(named) == 0 {
		named = related
	}
	var asked []run.Symbol
	for _, i := range named {
		asked = append(asked, run.Symbol(i.ID))
	}
	return describeInterfaces(named, m.Users), asked, nil
}

func describePackages(packages []codemap.Package) string {
	var text strings.Builder
	for _, p := range packages {
		fmt.Fprintf(&text, "%s in %s", p.Name, p.Dir)
		if len(p.DependsOn) > 0 {
			fmt.Fprintf(&text, ", depends on %s", run.List(p.DependsOn))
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
		fmt.Fprintf(&text, "%s:%d: %s\n", i.File, i.Line, i.Signature)
		if users == nil {
			continue
		}
		if files := users(i.ID); len(files) > 0 {
			fmt.Fprintf(&text, "  used by %d: %s\n", len(files), run.List(files[:min(len(files), maxUsers)]))
		}
	}
	return text.String()
}
