// Package glob matches paths against patterns, and tells whether two sets of
// patterns can match the same path. It does no I/O.
//
// A pattern starts at the repository's root:
//
//	a*      any run of characters in one name, a leading dot included
//	a?      one character of a name
//	a/**    any number of names, or none
//	{a,b}   either alternative
//	!a      excludes, wherever it stands in the set
//	\*      the character itself; brackets need no escape
//
// A pattern that matches a folder matches all inside it. The exception is a
// last name with both a wildcard and an extension, such as *.go, which means
// files alone unless a slash follows it.
package glob

import (
	"slices"
	"strings"
)

// Set is a list of patterns. It matches the paths that some pattern matches and no exclusion does, so an
// empty set matches nothing. A pattern that [Validate] rejects is ignored.
type Set []string

// Match reports whether the set matches a slash-separated path.
func (s Set) Match(path string) bool {
	return s.mayMatch(path) && s.compile().match(path)
}

// Select returns the paths that the set matches, in their order.
func (s Set) Select(paths []string) []string {
	var selected []string
	compiled := s.compile()
	for _, path := range paths {
		if s.mayMatch(path) && compiled.match(path) {
			selected = append(selected, path)
		}
	}
	return selected
}

// Overlaps reports whether some path can match both sets. False is certain. True may be wrong, since an
// exclusion counts only if it covers a whole pattern of either set.
func (s Set) Overlaps(other Set) bool {
	reaches := func(pattern string) bool { return !excludes(pattern) && s.mayMatch(pattern) }
	if !slices.ContainsFunc(other, reaches) {
		return false
	}
	ours, theirs := s.compile(), other.compile()
	excluded := slices.Concat(ours.excluded, theirs.excluded)
	left, right := uncovered(ours.included, excluded), uncovered(theirs.included, excluded)
	return slices.ContainsFunc(left, func(a shape) bool { return slices.ContainsFunc(right, a.overlaps) })
}

var escaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `{`, `\{`, `}`, `\}`)

// Literal returns the pattern that matches a path, whatever its characters.
func Literal(path string) string {
	pattern := escaper.Replace(path)
	if excludes(pattern) {
		return `\` + pattern
	}
	return pattern
}

func excludes(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// mayMatch returns false if a path or pattern lies in a different folder than every pattern of the set. That
// is the common case, and it needs no compiling or allocating.
func (s Set) mayMatch(target string) bool {
	for _, pattern := range s {
		if !excludes(pattern) && !diverge(pattern, target) {
			return true
		}
	}
	return false
}

// diverge reports whether two patterns differ before either has a special
// character.
func diverge(a, b string) bool {
	for {
		x, restA, wholeA := literalHead(a)
		y, restB, wholeB := literalHead(b)
		if !wholeA || !wholeB {
			n := min(len(x), len(y))
			return x[:n] != y[:n]
		}
		if x != y {
			return true
		}
		a, b = restA, restB
	}
}

// literalHead returns the plain text that begins a pattern's first name, and
// whether it is the whole of that name.
func literalHead(pattern string) (head, rest string, whole bool) {
	for pattern != "" {
		head, pattern, _ = strings.Cut(pattern, "/")
		for i := range len(head) {
			switch head[i] {
			case '*', '?', '{', '\\':
				// Braces can turn a lone dot into "./", which is not a name.
				return strings.TrimSuffix(head[:i], "."), "", false
			}
		}
		if isName(head) {
			return head, pattern, true
		}
	}
	return "", "", false
}

// isName reports whether a part of a path is a name, and not the "" or "." that "//" and "./" leave between
// slashes.
func isName(s string) bool { return s != "" && s != "." }

type compiledSet struct{ included, excluded []shape }

func (s Set) compile() compiledSet {
	var c compiledSet
	for _, pattern := range s {
		shapes, _ := parse(pattern)
		if excludes(pattern) {
			c.excluded = append(c.excluded, shapes...)
		} else {
			c.included = append(c.included, shapes...)
		}
	}
	return c
}

func (c compiledSet) match(path string) bool {
	var exact shape
	for part := range strings.SplitSeq(path, "/") {
		if isName(part) {
			exact = append(exact, name(part))
		}
	}
	return len(exact) > 0 && covered(exact, c.included) && !covered(exact, c.excluded)
}

func covered(s shape, by []shape) bool {
	return slices.ContainsFunc(by, func(wider shape) bool { return wider.covers(s) })
}

func uncovered(shapes, by []shape) []shape {
	return slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return covered(s, by) })
}
