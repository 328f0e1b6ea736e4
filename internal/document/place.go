package document

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Position is where a value was written, and leads to the values within it.
// The zero Place is nowhere: its errors carry no position.
type Position struct {
	file   string
	line   int
	within map[string]Position
}

// At follows keys, spelt as in the json tags, and list positions from "0".
// It stops at the last one that the document gives.
func (p Position) At(path ...string) Position {
	for _, key := range path {
		next, ok := p.within[key]
		if !ok {
			return p.on(p.line)
		}
		p = next
	}
	return p
}

// Item is the place of an element of a list.
func (p Position) Item(i int) Position { return p.At(strconv.Itoa(i)) }

// Has reports whether the document gives the key a value here.
func (p Position) Has(key string) bool {
	_, ok := p.within[key]
	return ok
}

// Errorf returns an error that reads "file:line: message".
func (p Position) Errorf(format string, args ...any) error {
	return problem{p.file, p.line, fmt.Errorf(format, args...)}
}

func (p Position) on(line int) Position { return Position{file: p.file, line: line} }

func (p *Position) put(key string, child Position) {
	if p.within == nil {
		p.within = map[string]Position{}
	}
	p.within[key] = child
}

type problem struct {
	file string
	line int
	err  error
}

func (p problem) Unwrap() error { return p.err }

func (p problem) Error() string {
	switch {
	case p.file == "":
		return p.err.Error()
	case p.line == 0:
		return fmt.Sprintf("%s: %v", p.file, p.err)
	default:
		return fmt.Sprintf("%s:%d: %v", p.file, p.line, p.err)
	}
}

const maxProblems = 20

// Problems gathers what is wrong with a document, so that one round of edits
// can mend it. It keeps the first 20 and counts the rest.
type Problems struct {
	kept []problem
	more int
}

// Addf records a problem at a place.
func (ps *Problems) Addf(at Position, format string, args ...any) {
	if len(ps.kept) == maxProblems {
		ps.more++
		return
	}
	ps.kept = append(ps.kept, problem{at.file, at.line, fmt.Errorf(format, args...)})
}

// Suggest is the package's [Suggest], except that it does not search for a
// problem that would only be counted.
func (ps *Problems) Suggest(word string, known []string) string {
	if len(ps.kept) == maxProblems {
		return ""
	}
	return Suggest(word, known)
}

// Err returns the problems, one to a line in the document's order, or nil.
func (ps *Problems) Err() error {
	slices.SortStableFunc(ps.kept, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range ps.kept {
		errs = append(errs, p)
	}
	if ps.more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", ps.more))
	}
	return errors.Join(errs...)
}
