// Package secret finds and masks keys and tokens, using the rules of gitleaks. A rule is compiled only once
// a text contains one of its keywords.
package secret

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// Secret is one match of a rule.
type Secret struct {
	Rule string
	// Line counts from 0. Text is empty if the rule matched the file's name alone.
	Line int
	Text string
}

// Scanner looks for secrets. It is safe for concurrent use.
type Scanner struct {
	rules []*rule
	// exempt matches the files that the repository's own settings exempt from every rule.
	exempt []*regexp.Regexp
}

// Builtin returns the scanner for gitleaks' default rules.
var Builtin = sync.OnceValue(func() *Scanner {
	rules := builtinRules()
	return scannerOf(rules.Rules, rules.all())
})

// NewScanner returns a scanner for gitleaks' default rules plus the rules in settings, which is the text of
// a .gitleaks.toml.
func NewScanner(settings string) (*Scanner, error) {
	var own ruleFile
	if _, err := toml.Decode(settings, &own); err != nil {
		return nil, err
	}
	rules := builtinRules()
	s := scannerOf(mergeRules(rules.Rules, own), slices.Concat(rules.all(), own.all()))
	for _, r := range s.rules {
		if _, err := r.compiled(); err != nil {
			return nil, err
		}
	}
	var c compiler
	for _, list := range own.all() {
		if list.byPathAlone() && len(list.TargetRules) == 0 {
			s.exempt = append(s.exempt, c.patterns(list.Paths)...)
		}
	}
	return s, c.err
}

// Exempts reports whether the repository's own settings exempt a file from every rule.
func (s *Scanner) Exempts(file string) bool {
	return slices.ContainsFunc(s.exempt, func(path *regexp.Regexp) bool { return path.MatchString(file) })
}

func scannerOf(rules []*rule, lists []allowlist) *Scanner {
	shared := sync.OnceValues(func() ([]*gitleaks.Allowlist, error) {
		var c compiler
		compiled := c.allowlists(slices.DeleteFunc(slices.Clone(lists), func(a allowlist) bool { return len(a.TargetRules) > 0 }))
		return compiled, c.err
	})
	s := &Scanner{}
	for _, original := range rules {
		r := *original
		r.Keywords = nil
		for _, keyword := range original.Keywords {
			r.Keywords = append(r.Keywords, lower(keyword))
		}
		r.compiled = sync.OnceValues(func() (gitleaks.Rule, error) { return r.compile(shared, lists) })
		s.rules = append(s.rules, &r)
	}
	return s
}

// Find returns the secrets in a text, sorted by line. The file's name may be empty. Find ignores
// gitleaks:allow comments, so the caller decides what they mean.
func (s *Scanner) Find(file, text string) []Secret {
	text += "\n" // applyRule needs whole lines.
	lowered := lower(text)
	filter := newTrigramFilter(lowered)
	var found []Secret
	for _, r := range s.rules {
		if r.Path != "" && file == "" {
			continue
		}
		line, counted := 0, 0
		for start, end := range r.regions(lowered, filter) {
			compiled, _ := r.compiled() // [NewScanner] has refused a broken rule.
			line, counted = line+strings.Count(text[counted:start], "\n"), start
			for _, secret := range applyRule(compiled, file, text[start:end]) {
				secret.Line += line
				found = append(found, secret)
			}
		}
	}
	generic := func(s Secret) int { return strings.Count(s.Rule, "generic") }
	slices.SortStableFunc(found, func(a, b Secret) int { return cmp.Or(a.Line-b.Line, generic(a)-generic(b)) })
	return found
}

// maxValueDistance is how many bytes after its keyword the value of a local rule can begin.
const maxValueDistance = 64

// regions yields the parts of a text in which a rule can match. They are whole lines, in order, and do not
// overlap.
func (r *rule) regions(text string, filter *trigramFilter) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		keywords := slices.DeleteFunc(slices.Clone(r.Keywords), filter.lacks)
		if !r.local {
			if len(r.Keywords) == 0 || slices.ContainsFunc(keywords, func(k string) bool { return strings.Contains(text, k) }) {
				yield(0, len(text))
			}
			return
		}
		start, end := 0, 0
		for _, at := range keywordOffsets(text, keywords) {
			if at >= end {
				if end > 0 && !yield(start, end) {
					return
				}
				start = strings.LastIndexByte(text[:at], '\n') + 1
			}
			if last := min(at+maxValueDistance, len(text)-1); last >= end {
				end = last + strings.IndexByte(text[last:], '\n') + 1
			}
		}
		if end > 0 {
			yield(start, end)
		}
	}
}

// keywordOffsets returns the sorted keywordOffsets of the keywords that are closely followed by a possible value.
func keywordOffsets(text string, keywords []string) (all []int) {
	for _, keyword := range keywords {
		for at := 0; ; at++ {
			i := strings.Index(text[at:], keyword)
			if i < 0 {
				break
			}
			if at += i; hasValue(text[at:min(at+maxValueDistance+shortestValue, len(text))]) {
				all = append(all, at)
			}
		}
	}
	slices.Sort(all)
	return all
}

// shortestValue is the length of the shortest secret that any local rule matches. Shorter values are not
// masked.
const shortestValue = 8

func hasValue(text string) bool {
	run := 0
	for i := 0; i < len(text) && run < shortestValue; i++ {
		if run++; text[i] <= ' ' {
			run = 0
		}
	}
	return run == shortestValue
}

// lower converts only ASCII letters to lower case, so that offsets stay the same.
func lower(text string) string {
	b := []byte(text)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}
