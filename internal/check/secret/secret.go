// Package secret finds and masks keys and tokens with gitleaks. A rule is
// compiled only once a text holds one of its keywords.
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

// Secret is one place where a rule holds.
type Secret struct {
	Rule string
	// Line counts from 0. Text is empty if the file's name alone gives it away.
	Line int
	Text string
}

// Scanner looks for secrets. It is safe for concurrent use.
type Scanner struct {
	rules []*rule
	// exempt matches the files that the repository's own settings exempt from every rule.
	exempt []*regexp.Regexp
}

// Builtin returns the scanner of gitleaks' own rules.
var Builtin = sync.OnceValue(func() *Scanner {
	book := builtinRules()
	return scannerOf(book.Rules, book.all())
})

// NewScanner returns the scanner of gitleaks' own rules and those of a .gitleaks.toml.
func NewScanner(settings string) (*Scanner, error) {
	var own rulebook
	if _, err := toml.Decode(settings, &own); err != nil {
		return nil, err
	}
	book := builtinRules()
	s := scannerOf(overlay(book.Rules, own), slices.Concat(book.all(), own.all()))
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

// Find returns the secrets in a text, by line. The file's name may be empty. A
// gitleaks:allow comment counts for nothing.
func (s *Scanner) Find(file, text string) []Secret {
	text += "\n" // applyRule needs whole lines.
	lowered := lower(text)
	sieve := sieveOf(lowered)
	var found []Secret
	for _, r := range s.rules {
		if r.Path != "" && file == "" {
			continue
		}
		line, counted := 0, 0
		for start, end := range r.passages(lowered, sieve) {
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

// reach is how far past its keyword a local rule's value can begin.
const reach = 64

// passages yields the parts of a text in which a rule can match. They are whole
// lines, in order, and do not overlap.
func (r *rule) passages(text string, sieve *sieve) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		keywords := slices.DeleteFunc(slices.Clone(r.Keywords), sieve.lacks)
		if !r.local {
			if len(r.Keywords) == 0 || slices.ContainsFunc(keywords, func(k string) bool { return strings.Contains(text, k) }) {
				yield(0, len(text))
			}
			return
		}
		start, end := 0, 0
		for _, at := range offsets(text, keywords) {
			if at >= end {
				if end > 0 && !yield(start, end) {
					return
				}
				start = strings.LastIndexByte(text[:at], '\n') + 1
			}
			if last := min(at+reach, len(text)-1); last >= end {
				end = last + strings.IndexByte(text[last:], '\n') + 1
			}
		}
		if end > 0 {
			yield(start, end)
		}
	}
}

// offsets returns, sorted, where keywords stand close before what could be a value.
func offsets(text string, keywords []string) (all []int) {
	for _, keyword := range keywords {
		for at := 0; ; at++ {
			i := strings.Index(text[at:], keyword)
			if i < 0 {
				break
			}
			if at += i; hasValue(text[at:min(at+reach+shortestValue, len(text))]) {
				all = append(all, at)
			}
		}
	}
	slices.Sort(all)
	return all
}

// shortestValue is the fewest characters that any local rule takes for a secret.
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

// lower changes ASCII alone, so that offsets stay the same.
func lower(text string) string {
	b := []byte(text)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}
