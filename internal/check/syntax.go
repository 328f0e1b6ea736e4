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

// A syntaxCheck is a check that reads a file's syntax tree.
type syntaxCheck struct {
	check, remedy string
	// wants reports whether these changed lines make the file worth parsing.
	wants func(file string, lines []git.Line) bool
	find  func(file string, tree *syntax.Tree) ([]violation, error)
}

// A violation is what a syntaxCheck finds. Its message identifies it, even if the code moves.
type violation struct {
	code.Match
	message string
}

var builtinSyntaxChecks = []syntaxCheck{
	heuristicCheck(config.CheckSQL, code.SplicedSQL, "%s becomes part of the text of an SQL statement", "Pass it as a parameter of the query",
		"select insert update delete where values order drop and or"),
	heuristicCheck(config.CheckLog, code.LoggedSecrets, "%s is written to a log", "Leave it out, or log only whether it is set",
		"passw passphrase secret key token jwt auth credential ssn cv card"),
	heuristicCheck(config.CheckLoop, code.CallsInLoops, "%s is called once for each element of a loop", "Do it for all of them in one query or request",
		"for map query exec find fetch get post put patch delete create update insert select save request axios http db. .do("),
}

// heuristicCheck returns the check for a common heuristicCheck in code other than tests and generated files. A file
// is parsed only if its changed lines contain one of the hints, which are separated by spaces.
func heuristicCheck(check string, find func(syntax.Node) []code.Match, message, remedy, hints string) syntaxCheck {
	return syntaxCheck{
		check: check, remedy: remedy,
		wants: func(file string, lines []git.Line) bool {
			return !IsTest(file) && !MadeByTools(file) && mention(lines, hints)
		},
		find: func(_ string, tree *syntax.Tree) (violations []violation, _ error) {
			for _, match := range find(tree.Root()) {
				violations = append(violations, violation{match, fmt.Sprintf(message, match.Subject)})
			}
			return violations, nil
		},
	}
}

// mention reports whether the lines, in lower case, contain any of the space-separated words.
func mention(lines []git.Line, words string) bool {
	text := strings.ToLower(join(lines))
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(text, word) })
}

// runSyntaxChecks reports the violations on added lines, except those that were also on removed lines. So
// moving, renaming or reformatting a violation does not count as adding it.
func (insp *inspection) runSyntaxChecks() {
	checks := slices.DeleteFunc(slices.Concat(builtinSyntaxChecks, insp.ruleChecks()), func(p syntaxCheck) bool { return !insp.on(p.check) })
	added, unread := insp.after.violations(checks)
	insp.findings = append(insp.findings, unread...)
	checks = slices.DeleteFunc(checks, func(p syntaxCheck) bool {
		return !slices.ContainsFunc(added, func(f Finding) bool { return f.Check == p.check })
	})
	removed, _ := insp.before.violations(checks)
	// First pair violations within one file, and then across files.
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
	insp.findings = append(insp.findings, added...)
}

// violations returns what the checks find in this side's lines of the diff. unread has a finding for each
// file that a check could not read.
func (s *side) violations(checks []syntaxCheck) (found, unread []Finding) {
	wanting := map[string][]syntaxCheck{}
	files := s.files(func(f git.FileDiff) bool {
		if _, ok := syntax.LanguageOf(f.Path); ok && len(s.lines(f)) > 0 {
			wanting[f.Path] = slices.DeleteFunc(slices.Clone(checks), func(p syntaxCheck) bool { return !p.wants(f.Path, s.lines(f)) })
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
			var violations []violation
			err := unparsed
			if err == nil {
				violations, err = p.find(f.Path, tree)
			}
			if err != nil {
				unread = append(unread, notRun(p.check, f.Path, err))
			}
			for _, x := range violations {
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
