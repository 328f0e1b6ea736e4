package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/check/code"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

type rule struct {
	config.Rule
	// queries holds the compiled pattern for each grammar that it applies to. The values are nil in a build
	// without parsers.
	queries map[syntax.Language]*syntax.Query
}

func compileRules(s config.Settings) ([]rule, error) {
	var rules []rule
	var problems []error
	for i, r := range s.Rules {
		compiled, err := compileRule(r)
		if err != nil {
			problems = append(problems, s.ErrorAt([]string{"rules", strconv.Itoa(i), "pattern"}, "rule %q: %v", r.Name, err))
		}
		rules = append(rules, compiled)
	}
	return rules, errors.Join(problems...)
}

func compileRule(r config.Rule) (rule, error) {
	compiled := rule{r, map[syntax.Language]*syntax.Query{}}
	if r.Pattern == "" {
		return compiled, nil
	}
	language := syntax.Language(strings.ToLower(r.Language))
	query, err := syntax.CompileQuery(language, r.Pattern)
	if err != nil && !errors.Is(err, syntax.ErrUnavailable) {
		return compiled, err
	}
	compiled.queries[language] = query
	// TSX has a grammar of its own, which lacks only <T>casts.
	if language == syntax.TypeScript {
		if query, err := syntax.CompileQuery(syntax.TSX, r.Pattern); err == nil || errors.Is(err, syntax.ErrUnavailable) {
			compiled.queries[syntax.TSX] = query
		}
	}
	return compiled, nil
}

func (r rule) covers(file string) bool {
	return r.Paths == nil && !MadeByTools(file) && !isTestData(file) || r.Paths.Match(file)
}

func (r rule) remedy(otherwise string) string { return cmp.Or(oneLine(r.Message), otherwise) }

// DescribeRules returns the architecture rules in English, one per line, or "" if there are none.
func (c *Checker) DescribeRules() string {
	var lines []string
	for _, r := range c.rules {
		var clauses []string
		clause := func(list []string, format, ifEmpty string) {
			if len(list) > 0 {
				clauses = append(clauses, fmt.Sprintf(format, strings.Join(list, ", ")))
			} else if list != nil && ifEmpty != "" {
				clauses = append(clauses, ifEmpty)
			}
		}
		clause(r.Allow, "may use no third-party library but %s", "may use no third-party library")
		clause(r.Ban, "must not use %s", "")
		clause(r.MayImport, "may import, of this repository, only one another and %s", "may import nothing else of this repository")
		clause(r.MayNotImport, "must not import %s", "")
		clause(r.LiveIn, "belong in %s", "")
		if r.Pattern != "" {
			clauses = append(clauses, "are checked for this, if written in "+r.Language)
		}
		subject := "All files"
		if r.Paths != nil {
			subject = "Files matching " + strings.Join(r.Paths, ", ")
		}
		line := fmt.Sprintf("- %s: %s %s", r.Name, subject, strings.Join(clauses, "; "))
		if r.Pattern != "" {
			line += ": " + oneLine(r.Message)
		} else {
			line = sentences(line, oneLine(r.Message))
		}
		lines = append(lines, strings.TrimSuffix(line, ".")+".")
	}
	return strings.Join(lines, "\n")
}

// misplacedFiles reports new files that lie outside the "liveIn" folders of a rule.
func (insp *inspection) misplacedFiles() {
	for _, r := range insp.rules {
		for _, f := range insp.files(func(f git.FileDiff) bool { return f.Status == git.Added }) {
			if len(r.LiveIn) > 0 && r.covers(f.Path) && !r.LiveIn.Match(f.Path) {
				insp.report(Finding{
					Check: r.CheckName(), File: f.Path, Line: firstLine(f),
					Message: "a file of this kind belongs in " + strings.Join(r.LiveIn, " or "), Remedy: r.remedy("Move it there"),
				})
			}
		}
	}
}

func (insp *inspection) ruleChecks() (checks []syntaxCheck) {
	locator := newLocator(insp)
	for _, r := range insp.rules {
		if r.Pattern != "" {
			checks = append(checks, syntaxCheck{check: r.CheckName(), remedy: r.remedy(""), wants: r.hasPatternFor, find: r.matches})
		}
		if r.Allow != nil || r.MayImport != nil || len(r.Ban)+len(r.MayNotImport) > 0 {
			checks = append(checks, syntaxCheck{
				check: r.CheckName(), remedy: r.remedy("Do without it"),
				wants: func(file string, _ []git.Line) bool { return r.covers(file) },
				find: func(file string, tree *syntax.Tree) (violations []violation, _ error) {
					for _, match := range code.Imports(tree.Root()) {
						if reason := r.whyForbidden(locator.locate(file, match.Subject)); reason != "" {
							violations = append(violations, violation{match, reason})
						}
					}
					return violations, nil
				},
			})
		}
	}
	return checks
}

func (r rule) hasPatternFor(file string, _ []git.Line) bool {
	language, _ := syntax.LanguageOf(file)
	_, ok := r.queries[language]
	return ok && r.covers(file)
}

// matches returns a violation at the widest node that each match of the pattern captures. A capture whose
// name begins with "_" is only for predicates, and ranks last.
func (r rule) matches(file string, tree *syntax.Tree) (violations []violation, err error) {
	language, _ := syntax.LanguageOf(file)
	matches, err := r.queries[language].Matches(tree)
	width := func(c syntax.Capture) int {
		if strings.HasPrefix(c.Name, "_") {
			return -1
		}
		start, end := c.Node.Span()
		return end - start
	}
	for _, m := range matches {
		if len(m.Captures) > 0 {
			node := slices.MaxFunc(m.Captures, func(a, b syntax.Capture) int { return width(a) - width(b) }).Node
			violations = append(violations, violation{code.Match{Line: node.Line(), Spans: []code.Span{code.SpanOf(node)}}, "this code breaks the rule " + r.Name})
		}
	}
	return violations, err
}
