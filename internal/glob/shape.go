package glob

import "slices"

// A shape is one alternative of a pattern: a sequence of names, in which a nil
// name stands for **. A name is in turn a sequence of characters in which
// anyRun stands for *, so the same two algorithms serve both levels.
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

// covers reports that s matches every path that t does. It is exact when t has
// no wildcards, and may otherwise miss.
func (s shape) covers(t shape) bool {
	return absorb(s, t, isAnyNames, func(a, b name) bool { return !isAnyNames(b) && a.covers(b) })
}

func (n name) covers(m name) bool {
	return absorb(n, m, isAnyRun, func(a, b rune) bool { return a == b || a == anyOne && b != anyRun })
}

// meets reports whether some path matches both shapes.
func (s shape) meets(t shape) bool { return meet(s, t, isAnyNames, name.meets) }

func (n name) meets(m name) bool {
	return meet(n, m, isAnyRun, func(a, b rune) bool { return a == b || a == anyOne || b == anyOne })
}

// absorb reports whether pattern accounts for all of text, when a star takes
// any run of elements and every other element takes one that it fits. Only the
// latest star is ever retried, which bounds the time by the product of the
// lengths.
func absorb[E any](pattern, text []E, isStar func(E) bool, fits func(p, t E) bool) bool {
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

// meet reports whether one sequence can match both patterns.
func meet[E any](a, b []E, isStar func(E) bool, agree func(x, y E) bool) bool {
	if !slices.ContainsFunc(b, isStar) {
		return absorb(a, b, isStar, agree)
	}
	if !slices.ContainsFunc(a, isStar) {
		return absorb(b, a, isStar, agree)
	}
	// Each side's stars can take the other's middle, so only the ends matter.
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
