package codemap_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
)

// A project is a repository with an index.
type project struct {
	gittest.Folder
	t     testing.TB
	repo  *git.Repo
	index *codemap.Index
	cache string
	head  change.Commit
}

// load commits an archive from testdata.
func load(t testing.TB, name string) *project {
	t.Helper()
	archive, err := os.ReadFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	p := &project{Folder: gittest.New(t), t: t, cache: t.TempDir()}
	for _, f := range txtar.Parse(archive).Files {
		p.Write(f.Name, string(f.Data))
	}
	p.head, p.repo = p.Commit(""), p.Open()
	p.index = codemap.Open(p.repo, p.cache)
	return p
}

func needParsers(t testing.TB) {
	if !syntax.Available {
		t.Skip("this build has no parsers")
	}
}

func (p *project) mapped() *codemap.Map {
	p.t.Helper()
	m, err := p.index.At(p.t.Context(), p.head)
	if err != nil {
		p.t.Fatal(err)
	}
	return m
}

func (p *project) graph() codemap.Graph {
	p.t.Helper()
	g, err := p.index.Packages(p.t.Context(), p.head)
	if err != nil {
		p.t.Fatal(err)
	}
	return g
}

// replace edits a file in the checkout. If old is "", it adds to the end.
func (p *project) replace(file, old, with string) *project {
	p.t.Helper()
	data, _ := os.ReadFile(filepath.Join(p.Dir, file))
	switch text := string(data); {
	case old == "":
		p.Write(file, text+with+"\n")
	case !strings.Contains(text, old):
		p.t.Fatalf("%s does not hold %q", file, old)
	default:
		p.Write(file, strings.Replace(text, old, with, 1))
	}
	return p
}

// change commits the edits so far, and then puts the checkout back.
func (p *project) change() (change.Change, git.Diff) {
	p.t.Helper()
	c := change.Change{Before: p.head, After: p.Commit("")}
	p.Sh("git reset -q --hard " + string(p.head))
	d, err := p.repo.Diff(p.t.Context(), c)
	if err != nil {
		p.t.Fatal(err)
	}
	return c, d
}

func (p *project) impact() codemap.Impact {
	p.t.Helper()
	c, d := p.change()
	impact, err := p.index.Impact(p.t.Context(), c, d)
	if err != nil {
		p.t.Fatal(err)
	}
	return impact
}

func want[T any](t testing.TB, what string, got []T, wanted ...string) {
	t.Helper()
	var lines []string
	for _, item := range got {
		lines = append(lines, fmt.Sprint(item))
	}
	if a, b := strings.Join(lines, "\n\t"), strings.Join(wanted, "\n\t"); a != b {
		t.Errorf("%s:\n\t%s\nwant:\n\t%s", what, a, b)
	}
}

func ids(interfaces []codemap.Interface) (all []codemap.ID) {
	for _, i := range interfaces {
		all = append(all, i.ID)
	}
	return all
}
