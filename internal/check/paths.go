package check

import (
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
)

// IsTest reports whether a file is a test, or a helper or data file for tests.
func IsTest(file string) bool {
	return namedAsTest(file) || inTestFolder(file) || isTestData(file) || path.Base(file) == "conftest.py"
}

// testName matches the names by which test runners find their files.
var testName = lazyPattern(`^(?:.+[._-](?:test|spec|cy)s?(?:-d)?\.(?:[cm]?[jt]sx?|go|py|rb|rs|sh|exs|dart|c|cc|cpp)` +
	`|tests?(?:[_-].+)?\.(?:[cm]?[jt]s|py|rb|rs|c|cc|cpp)|test[_-].+\.sh|.+Tests?\.(?:java|kt|cs|php|swift|scala)|.+\.bats)$`)

func namedAsTest(file string) bool {
	name := path.Base(file)
	if path.Ext(name) == ".go" {
		return strings.HasSuffix(name, "_test.go")
	}
	return testName().MatchString(name)
}

func inTestFolder(file string) bool {
	return manifest.InFolderNamed(file, "test", "tests", "__tests__", "e2e", "cypress")
}

func isTestData(file string) bool {
	return manifest.IsTestData(file) || manifest.InFolderNamed(file, "__snapshots__", "__mocks__")
}

func isLockfile(file string) bool {
	name := path.Base(file)
	return path.Ext(name) == ".lock" ||
		slices.Contains([]string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb", "go.sum", "go.work.sum"}, name)
}

// MadeByTools reports whether a file is installed, built or generated.
func MadeByTools(file string) bool {
	return manifest.IsVendored(file) || isLockfile(file) || manifest.InFolderNamed(file, "dist", "generated", "__generated__", "__snapshots__") ||
		slices.ContainsFunc([]string{".min.js", ".pb.go", "_pb2.py", ".gen.go", ".gen.ts"}, func(end string) bool { return strings.HasSuffix(file, end) })
}
