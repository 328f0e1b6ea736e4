package glob

import "slices"

// A shape is one alternative of a pattern: a sequence of names, in which a nil name stands for **. A name is
// a sequence of characters, in which anyRun stands for *. Both levels have the same structure, so
// [matchSequence] and [sequencesOverlap] work on both.
type (
	shape []name
	name  []rune
)

// Wildcards are negative, so no character of a path is mistaken for one.
const (
	anyRun rune = -1 - iota
	anyOne
)

func isAnyNames(n name) bool { return n == nil }
func isAnyRun(c rune) bool   { return c == anyRun }

// covers reports whether s matches every path that t matches. The answer is exact if t has no wildcards.
// Otherwise it may be false although s does cover t.
func (s shape) covers(t shape) bool {
	return matchSequence(s, t, isAnyNames, func(a, b name) bool { return !isAnyNames(b) && a.covers(b) })
}

func (n name) covers(m name) bool {
	return matchSequence(n, m, isAnyRun, func(a, b rune) bool { return a == b || a == anyOne && b != anyRun })
}

// overlaps reports whether some path matches both shapes.
func (s shape) overlaps(t shape) bool { return sequencesOverlap(s, t, isAnyNames, name.overlaps) }

func (n name) overlaps(m name) bool {
	return sequencesOverlap(n, m, isAnyRun, func(a, b rune) bool { return a == b || a == anyOne || b == anyOne })
}

// matchSequence reports whether pattern matches all of text. A star matches any run of elements, and every
// other element of pattern matches one element that it fits. Only the latest star is ever retried, so the
// time is at most the product of the two lengths.
func matchSequence[E any](pattern, text []E, isStar func(E) bool, fits func(p, t E) bool) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && isStar(pattern[p]):
			star, resume = p, t
			p++
		case p < len(pattern) && fits(pattern[p], text[t]):
			p, t = p+1, t+1
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && isStar(pattern[p]) {
		p++
	}
	return p == len(pattern)
}

// sequencesOverlap reports whether some sequence matches both patterns.
func sequencesOverlap[E any](a, b []E, isStar func(E) bool, agree func(x, y E) bool) bool {
	if !slices.ContainsFunc(b, isStar) {
		return matchSequence(a, b, isStar, agree)
	}
	if !slices.ContainsFunc(a, isStar) {
		return matchSequence(b, a, isStar, agree)
	}
	// The stars of each pattern can match the middle of the other, so only the two ends need comparing.
	for i := 0; !isStar(a[i]) && !isStar(b[i]); i++ {
		if !agree(a[i], b[i]) {
			return false
		}
	}
	for i, j := len(a)-1, len(b)-1; !isStar(a[i]) && !isStar(b[j]); i, j = i-1, j-1 {
		if !agree(a[i], b[j]) {
			return false
		}
	}
	return true
}
