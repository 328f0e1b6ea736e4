package codeview

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/noise"
)

var fixtures = glob.Set{"**/{fixtures,__fixtures__,testdata,factories,__mocks__}/**", "**/conftest.py", "**/{fixtures,factories}.*"}

// fixturesIn returns the files that match fixtures. It first looks for the words of those patterns, which is much faster.
func fixturesIn(files []string) []string {
	var likely []string
	for _, file := range files {
		has := func(word string) bool { return strings.Contains(file, word) }
		if has("fixtures") || has("testdata") || has("factories") || has("__mocks__") || has("conftest") {
			likely = append(likely, file)
		}
	}
	return fixtures.Select(likely)
}

// fixturesNear returns the test data for a task that writes paths in the packages near. If there are many files, it
// returns the folders nearest to the paths. It leaves out credentials, and test data that belongs to other packages.
func (v View) fixturesNear(ctx context.Context, m *codemap.Map, near []codemap.Package, paths glob.Set) ([]string, error) {
	found := slices.DeleteFunc(fixturesIn(m.Files()), func(file string) bool {
		owner, owned := m.Graph().Owner(file)
		return owned && !fixtures.Match(owner.Dir+"/file") && !hasPackage(near, owner) || noise.IsCredential(file)
	})
	if len(found) <= maxFixtures {
		return v.WithoutSecrets(ctx, m, found)
	}
	for i, file := range found {
		if dir := path.Dir(file); dir != "." {
			found[i] = dir + "/"
		}
	}
	slices.Sort(found)
	found = slices.Compact(found)
	nearness := map[string]int{}
	for _, dir := range found {
		for _, pattern := range paths {
			nearness[dir] = max(nearness[dir], sharedFolders(dir, pattern+"/"))
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return nearness[b] - nearness[a] })
	return first(found, maxFixtures), nil
}

// sharedFolders counts the leading folders that two paths have in common.
func sharedFolders(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.Count(a[:n], "/")
}
