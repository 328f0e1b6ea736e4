package check_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git/gittest"
)

func needParsers(t testing.TB) {
	t.Helper()
	if !syntax.Available {
		t.Skip(syntax.ErrUnavailable)
	}
}

// random returns the same meaningless text each time, so that nothing like a key is committed.
func random(n int) string {
	const alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnpqrstuvwxyz23456789"
	r, text := rand.New(rand.NewPCG(uint64(n), 7)), make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

var randomMark = regexp.MustCompile(`«\d+»`)

// files are a repository's, by path.
type files map[string]string

// sides reads a sketch of a diff. "== PATH" begins a file, whose lines begin with
// "+", "-" or a space. «N» stands for N random characters.
func sides(sketch string) (before, after files) {
	sketch = randomMark.ReplaceAllStringFunc(sketch, func(mark string) string {
		var n int
		_, _ = fmt.Sscanf(mark, "«%d»", &n)
		return random(n)
	})
	before, after = files{}, files{}
	var name string
	for line := range strings.Lines(sketch) {
		if path, ok := strings.CutPrefix(line, "== "); ok {
			name = strings.TrimSpace(path)
			continue
		}
		if name == "" || line == "\n" {
			continue
		}
		if line[0] != '+' {
			before[name] += line[1:]
		}
		if line[0] != '-' {
			after[name] += line[1:]
		}
	}
	return before, after
}

// inputs commits pairs of trees, each a before and an after, to one repository.
func inputs(t testing.TB, trees ...files) (all []check.Input) {
	t.Helper()
	var stream strings.Builder
	for i, tree := range trees {
		fmt.Fprintf(&stream, "commit refs/heads/t%06d\ncommitter A <a@example.com> 0 +0000\ndata 0\n", i)
		for name, content := range tree {
			fmt.Fprintf(&stream, "M 644 inline %q\ndata %d\n%s\n", name, len(content), content)
		}
	}
	folder := gittest.New(t)
	folder.Write("../stream", stream.String())
	commits := strings.Fields(folder.Sh("git fast-import --quiet < ../stream; git for-each-ref --format='%(objectname)'"))
	repo := folder.Open()
	for i := 0; i < len(trees); i += 2 {
		in := check.Input{Repo: repo, Change: change.Change{Before: change.Commit(commits[i]), After: change.Commit(commits[i+1])}}
		var err error
		if in.Diff, err = repo.Diff(t.Context(), in.Change); err != nil {
			t.Fatal(err)
		}
		in.Graph = func() (manifest.Graph, error) {
			manifests := manifest.Files{}
			for name, content := range trees[i+1] {
				if format := manifest.FormatOf(name, false); format != "" {
					manifests[name] = format.Read([]byte(content))
				}
			}
			return manifest.Build(manifests), nil
		}
		all = append(all, in)
	}
	return all
}

func input(t testing.TB, sketch string) check.Input {
	t.Helper()
	before, after := sides(sketch)
	return inputs(t, before, after)[0]
}

func load(t testing.TB, yaml string) (config.Settings, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), config.FileName)
	if err := os.WriteFile(file, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(file, true)
}

func checker(t testing.TB, yaml string) *check.Checker {
	t.Helper()
	settings, err := load(t, yaml)
	if err != nil {
		t.Fatal(err)
	}
	c, err := check.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func findings(t testing.TB, c *check.Checker, in check.Input) []check.Finding {
	t.Helper()
	found, err := c.Run(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// summarize gives each finding as "file:line check", and notes if it does not go back to the author.
func summarize(found []check.Finding) string {
	var lines []string
	for _, f := range found {
		line := fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Check)
		switch {
		case f.Waived != "":
			line += " waived: " + f.Waived
		case f.NotRun:
			line += " not run"
		case f.NeedsApproval:
			line += " person"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func want(t testing.TB, found []check.Finding, lines ...string) {
	t.Helper()
	if got, want := summarize(found), strings.Join(lines, "\n"); got != want {
		t.Errorf("found\n%s\nwant\n%s\nin full: %.2000v", got, want, fmt.Sprint(found))
	}
}
