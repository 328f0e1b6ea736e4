package toolchain

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Scripts returns, sorted, the files of a shell command's test harness, which decide whether the command
// passes. These are the scripts and makefiles that the command runs, directly or through package scripts,
// workspace members, recipes and other scripts.
//
// The result leaves out the code under test, build inputs, and the test files that a runner is given. It
// also leaves out package.json, since every new dependency changes that file.
func Scripts(command string, root fs.FS) []string {
	var manifests []string
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error { // An unreadable folder is not a member.
		if path.Base(name) == "package.json" {
			manifests = append(manifests, name)
		}
		return nil
	})
	return slices.Sorted(maps.Keys(trace(command, rootFolder(root), manifests).scripts))
}

const (
	testFolders    = "test tests e2e spec t qa"
	toolingFolders = "script scripts tools hack ci .ci .github build-aux"
	sourceFolders  = "src lib libexec app cmd pkg internal"
	// harnessWords appear in the names of files that exist to test something.
	harnessWords = "test tests runtests check checks lint typecheck verify ci e2e unit integration smoke spec suite runner gate coverage"
)

// isHarness reports whether the executed file is part of the test harness, and not the code under test. A
// harness runs both kinds of file, so the answer comes from the file's name, its folder and how it is run.
func (e execution) isHarness() bool {
	file := e.path()
	name, folders := nameWords(file), strings.Split(path.Dir(file), "/")
	// The outermost folder counts, so scripts/lib is tooling.
	kind := first(slices.DeleteFunc(slices.Clone(folders), func(f string) bool { return !isOneOf(f, toolingFolders+" "+sourceFolders) }))
	tooling := hasAny(folders, testFolders) || isOneOf(kind, toolingFolders)
	switch {
	case e.depth > inGate && IsSample(path.Dir(file)), isTestOf(e.script, file):
		return false
	case !tooling && isOneOf(kind, sourceFolders):
		return hasAny(name, "test tests")
	case hasAny(name, harnessWords):
		return true
	case e.depth == inGate && !e.inMember: // A member's script often runs the package itself.
		return !e.observed || tooling || path.Ext(file) == ".sh"
	case e.observed:
		return false
	case tooling:
		return true
	case e.sourced || slices.Contains(folders, "bin") || !e.isShell():
		return false
	}
	// A script calls a helper script with no arguments of its own, but gives arguments to a program that it
	// tests.
	return e.depth == inRecipe || !slices.ContainsFunc(e.args, func(arg string) bool { return arg != unknown })
}

// isTestOf reports whether a script is named as the test of a file, as deploy_test.sh is of deploy.sh.
func isTestOf(script, file string) bool {
	name := nameWords(script)
	subject := slices.DeleteFunc(slices.Clone(name), func(word string) bool { return isOneOf(word, "test tests spec") })
	return len(subject) < len(name) && len(subject) > 0 && slices.Equal(subject, nameWords(file))
}

// nameWords returns the words of a file's name, without its extension.
func nameWords(file string) []string {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
