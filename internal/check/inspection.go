package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// The limits on what is read from git: for one file, and for all files of one request.
const (
	maxFileRead  = 64 << 20
	maxBatchRead = 256 << 20
)

// An inspection holds the state of checking one diff. It reads from git only when a check needs it. It keeps
// the first error, so that checks need not return errors.
type inspection struct {
	*Checker
	Input
	ctx           context.Context
	before, after *side
	graph         func() manifest.Graph
	// removed returns the set of lines that the diff removes from any file, trimmed.
	removed  func() map[string]bool
	findings []Finding
	// leaked lists the secrets in the change that no setting waives.
	leaked []leak
	err    error
}

// A side is the repository before or after the change.
type side struct {
	*inspection
	commit change.Commit
	blobs  map[string]git.Blob
	// lines returns this side's lines of a file's diff: the removed lines or the added lines.
	lines func(git.FileDiff) []git.Line
}

func (c *Checker) inspect(ctx context.Context, in Input) *inspection {
	if c.followed != nil {
		c.RememberSecrets(c.followed())
	}
	insp := &inspection{Checker: c, Input: in, ctx: ctx}
	insp.before = &side{insp, in.Change.Before, map[string]git.Blob{}, func(f git.FileDiff) []git.Line { return f.Removed }}
	insp.after = &side{insp, in.Change.After, map[string]git.Blob{}, func(f git.FileDiff) []git.Line { return f.Added }}
	insp.removed = sync.OnceValue(func() map[string]bool { return insp.before.lineSet(insp.Diff.Files) })
	insp.graph = sync.OnceValue(func() (graph manifest.Graph) {
		if in.Graph != nil {
			var err error
			graph, err = in.Graph()
			insp.fail(err)
		}
		return graph
	})
	return insp
}

func (insp *inspection) fail(err error) { insp.err = cmp.Or(insp.err, err) }

func (insp *inspection) report(f Finding) { insp.findings = append(insp.findings, f) }

// files returns the changed files for which keep returns true. It leaves out submodules.
func (insp *inspection) files(keep func(git.FileDiff) bool) (kept []git.FileDiff) {
	for _, f := range insp.Diff.Files {
		if !f.Submodule && keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// loadBoth fetches both sides of some files.
func (insp *inspection) loadBoth(files []git.FileDiff) {
	having := func(not git.Status) []string {
		return pathsOf(slices.DeleteFunc(slices.Clone(files), func(f git.FileDiff) bool { return f.Status == not }))
	}
	for _, f := range files {
		switch f.Status {
		case git.Added:
			insp.before.blobs[f.Path] = git.Blob{Missing: true}
		case git.Deleted:
			insp.after.blobs[f.Path] = git.Blob{Missing: true}
		default:
		}
	}
	insp.before.load(having(git.Added)...)
	insp.after.load(having(git.Deleted)...)
}

// load fetches files from git, using one process for all of them.
func (s *side) load(paths ...string) {
	var wanted, ids []string
	for _, file := range paths {
		if _, loaded := s.blobs[file]; loaded {
			continue
		}
		if strings.ContainsAny(file, "\r\n") { // git's batch input has one name per line.
			content, err := s.Repo.ReadFile(s.ctx, s.commit, file)
			if !errors.Is(err, fs.ErrNotExist) {
				s.fail(err)
			}
			s.blobs[file] = git.Blob{Content: content, Missing: err != nil}
			continue
		}
		s.blobs[file] = git.Blob{Missing: true}
		wanted, ids = append(wanted, file), append(ids, string(s.commit)+":"+file)
	}
	room := maxBatchRead
	s.fail(s.Repo.ReadBlobs(s.ctx, ids, maxFileRead, func(i int, b git.Blob) {
		if room -= len(b.Content); room < 0 {
			b = git.Blob{Truncated: true}
		}
		s.blobs[wanted[i]] = b
	}))
}

func (s *side) other() *side {
	if s == s.before {
		return s.after
	}
	return s.before
}

func (s *side) blob(file string) git.Blob {
	s.load(file)
	return s.blobs[file]
}

// text returns a file's content, or "" if there is no such file.
func (s *side) text(file string) string {
	return strings.TrimPrefix(string(s.blob(file).Content), "\ufeff")
}

// parse returns a source file's tree, which the caller closes.
func (s *side) parse(file string) (*syntax.Tree, error) {
	language, _ := syntax.LanguageOf(file)
	if s.blob(file).Truncated {
		return nil, syntax.ErrTooLarge
	}
	return syntax.Parse(language, []byte(s.text(file)))
}

func (s *side) lineSet(files []git.FileDiff) map[string]bool {
	set := map[string]bool{}
	for _, f := range files {
		for _, l := range s.lines(f) {
			set[strings.TrimSpace(l.Text)] = true
		}
	}
	return set
}

// completeLines restores the lines that were left out of the diff to limit its size.
func (insp *inspection) completeLines() {
	insp.loadBoth(insp.files(func(f git.FileDiff) bool { return f.Truncated }))
	insp.Diff.Files = slices.Clone(insp.Diff.Files)
	for i, f := range insp.Diff.Files {
		if !f.Truncated {
			continue
		}
		if insp.after.blob(f.Path).Truncated {
			insp.report(notRun(config.CheckMarker, f.Path, errTooLarge))
		}
		was, is := insp.before.text(f.Path), insp.after.text(f.Path)
		insp.Diff.Files[i].Added, insp.Diff.Files[i].Removed = linesOnlyIn(is, was), linesOnlyIn(was, is)
	}
}

var errTooLarge = fmt.Errorf("what lies past %d MB of a file, or %d MB of a diff, is not read", maxFileRead>>20, maxBatchRead>>20)

func linesOnlyIn(text, other string) (lines []git.Line) {
	unmatched := map[string]int{}
	for line := range strings.Lines(other) {
		unmatched[line]++
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; unmatched[line] > 0 {
			unmatched[line]--
		} else {
			lines = append(lines, git.Line{Number: number, Text: strings.TrimRight(line, "\r\n")})
		}
	}
	return lines
}

func pathsOf(files []git.FileDiff) []string { return git.Diff{Files: files}.Paths() }

// touches reports whether any of the lines has a number from first to last.
func touches(lines []git.Line, first, last int) bool {
	i, _ := slices.BinarySearchFunc(lines, first, func(l git.Line, n int) int { return l.Number - n })
	return i < len(lines) && lines[i].Number <= last
}

// lineOf returns the number of the first line that contains name as a whole word, or 0.
func lineOf(lines []git.Line, name string) int {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.", r) }
	apart := func(text string) string {
		return " " + strings.ToLower(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !inName(r) }), " ")) + " "
	}
	name = apart(strings.ReplaceAll(name, "_", "-"))
	for _, l := range lines {
		if strings.Contains(apart(strings.ReplaceAll(l.Text, "_", "-")), name) {
			return l.Number
		}
	}
	return 0
}
