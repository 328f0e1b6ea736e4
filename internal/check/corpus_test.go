package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/config/gatespec"
)

// readDiffs reads an archive of diffs, and commits them.
func readDiffs(t *testing.T, file string) ([]txtar.File, []check.Input) {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	var trees []files
	for _, f := range archive.Files {
		before, after := sides(string(f.Data))
		trees = append(trees, before, after)
	}
	return archive.Files, inputs(t, trees...)
}

// TestCorpus measures the default checks on model-labelled diffs, and compares the
// result with the manual. A case that the checks get wrong says so in its name.
func TestCorpus(t *testing.T) {
	needParsers(t)
	t.Parallel()
	manual, err := os.ReadFile("../../docs/checks.md")
	if err != nil {
		t.Error(err)
	}
	type tally struct{ faulty, caught, innocent, stopped int }
	var all tally
	published := func(name string, n tally) {
		if row := fmt.Sprintf("| %s | %d of %d | %d of %d |", name, n.caught, n.faulty, n.stopped, n.innocent); !strings.Contains(string(manual), row) {
			t.Errorf("the manual lacks the row %s", row)
		}
	}
	for _, language := range []string{"TypeScript", "Go", "Python"} {
		var own tally
		cases, ins := readDiffs(t, "corpus/"+strings.ToLower(language)+".txtar")
		for i, c := range cases {
			label, name, _ := strings.Cut(strings.Split(c.Name, ":")[0], " ")
			found := findings(t, checker(t, ""), ins[i])
			stopped := slices.ContainsFunc(found, func(f check.Finding) bool { return f.Blocks() && (label == "innocent" || f.Check == name) })
			if wrong := stopped != (label == "faulty"); wrong != strings.HasSuffix(c.Name, "(wrong)") {
				t.Errorf("%s, %s: found %v", language, c.Name, found)
			}
			for _, n := range []*tally{&own, &all} {
				cases, stops := &n.innocent, &n.stopped
				if label == "faulty" {
					cases, stops = &n.faulty, &n.caught
				}
				if *cases++; stopped {
					*stops++
				}
			}
		}
		published(language, own)
	}
	published("All", all)
}

// TestCases runs the archives of testdata. Above its diff, a case has its settings
// and, after "> ", each finding that it must have.
func TestCases(t *testing.T) {
	needParsers(t)
	for _, archive := range []string{"rules", "waivers", "secrets", "tampering", "licences"} {
		t.Run(archive, func(t *testing.T) {
			t.Parallel()
			cases, ins := readDiffs(t, archive+".txtar")
			for i, c := range cases {
				t.Run(c.Name, func(t *testing.T) { runCase(t, string(c.Data), ins[i]) })
			}
		})
	}
}

func runCase(t *testing.T, text string, in check.Input) {
	head, _, _ := strings.Cut("\n"+text, "\n== ")
	var yaml string
	var wanted []string
	for line := range strings.SplitSeq(head, "\n") {
		switch finding, ok := strings.CutPrefix(line, "> "); {
		case ok:
			wanted = append(wanted, finding)
		case line == "planned":
			in.ChangesTests = true
		case line == "trusted":
			in.Trusted = true
		default:
			yaml += line + "\n"
		}
	}
	settings, _ := load(t, yaml)
	for _, g := range settings.Gates {
		in.Gates = append(in.Gates, gatespec.Gate{Name: g.Name, Run: g.Run})
	}
	found := findings(t, checker(t, yaml), in)
	want(t, found, wanted...)
	for _, f := range found {
		if f.Remedy == "" && !f.NotRun || strings.Contains(fmt.Sprintf("%#v", f), random(36)) {
			t.Errorf("%#v lacks a remedy, or holds the secret", f)
		}
	}
}
