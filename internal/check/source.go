package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/check/code"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// A probe is a check that reads a file's syntax tree.
type probe struct {
	check, remedy string
	// wants says whether these lines of a file are worth parsing it for.
	wants func(file string, lines []git.Line) bool
	find  func(file string, tree *syntax.Tree) ([]flaw, error)
}

// A flaw is told from others by its message, wherever it moves.
type flaw struct {
	code.Match
	message string
}

var builtinProbes = []probe{
	mistake(config.CheckSQL, code.SplicedSQL, "%s becomes part of the text of an SQL statement", "Pass it as a parameter of the query",
		"select insert update delete where values order drop and or"),
	mistake(config.CheckLog, code.LoggedSecrets, "%s is written to a log", "Leave it out, or log only whether it is set",
		"passw passphrase secret key token jwt auth credential ssn cv card"),
	mistake(config.CheckLoop, code.CallsInLoops, "%s is called once for each element of a loop", "Do it for all of them in one query or request",
		"for map query exec find fetch get post put patch delete create update insert select save request axios http db. .do("),
}

// mistake makes the probe for a fault of a product's code. It wants the lines
// that hold one of the hints.
func mistake(check string, find func(syntax.Node) []code.Match, message, remedy, hints string) probe {
	return probe{
		check: check, remedy: remedy,
		wants: func(file string, lines []git.Line) bool {
			return !IsTest(file) && !byTools(file) && mention(lines, hints)
		},
		find: func(_ string, tree *syntax.Tree) (flaws []flaw, _ error) {
			for _, spot := range find(tree.Root()) {
				flaws = append(flaws, flaw{spot, fmt.Sprintf(message, spot.Subject)})
			}
			return flaws, nil
		},
	}
}

// mention reports whether lines hold, in any case, one of the words of a list.
func mention(lines []git.Line, words string) bool {
	text := strings.ToLower(join(lines))
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(text, word) })
}

// sources reports the flaws that added lines have a part in, less those that
// removed lines had a part in. So to move, rename or reformat one is not to add it.
func (e *exam) sources() {
	probes := slices.DeleteFunc(slices.Concat(builtinProbes, e.ruleProbes()), func(p probe) bool { return !e.on(p.check) })
	added, unread := e.after.probe(probes)
	e.findings = append(e.findings, unread...)
	probes = slices.DeleteFunc(probes, func(p probe) bool {
		return !slices.ContainsFunc(added, func(f Finding) bool { return f.Check == p.check })
	})
	removed, _ := e.before.probe(probes)
	// A flaw that is still in its own file is paired first.
	for _, anywhere := range []bool{false, true} {
		added = slices.DeleteFunc(added, func(f Finding) bool {
			i := slices.IndexFunc(removed, func(old Finding) bool {
				return old.Check == f.Check && old.Message == f.Message && (anywhere || old.File == f.File)
			})
			if i >= 0 {
				removed = slices.Delete(removed, i, i+1)
			}
			return i >= 0
		})
	}
	e.findings = append(e.findings, added...)
}

// probe returns what probes find in this side's lines of the diff, and notes of
// the files that they could not read.
func (s *side) probe(probes []probe) (found, unread []Finding) {
	wanting := map[string][]probe{}
	files := s.files(func(f git.FileDiff) bool {
		if _, ok := syntax.LanguageOf(f.Path); ok && len(s.lines(f)) > 0 {
			wanting[f.Path] = slices.DeleteFunc(slices.Clone(probes), func(p probe) bool { return !p.wants(f.Path, s.lines(f)) })
		}
		return len(wanting[f.Path]) > 0
	})
	s.load(pathsOf(files)...)
	for _, f := range files {
		if s.fail(s.ctx.Err()); s.err != nil {
			break
		}
		tree, unparsed := s.parse(f.Path)
		for _, p := range wanting[f.Path] {
			var flaws []flaw
			err := unparsed
			if err == nil {
				flaws, err = p.find(f.Path, tree)
			}
			if err != nil {
				unread = append(unread, notRun(p.check, f.Path, err))
			}
			for _, x := range flaws {
				if slices.ContainsFunc(x.Spans, func(span code.Span) bool { return touches(s.lines(f), span.First, span.Last) }) {
					found = append(found, Finding{Check: p.check, File: f.Path, Line: x.Line, Message: x.message, Remedy: p.remedy})
				}
			}
		}
		if unparsed == nil {
			tree.Close()
		}
	}
	return found, unread
}
