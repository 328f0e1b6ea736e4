package document

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Position is the file and line where a value was written. It also holds the positions of the values inside
// that value. Errors made from the zero Position have no file or line.
type Position struct {
	file     string
	line     int
	children map[string]Position
}

// At returns the position of a nested value. The path holds keys, spelt as in the json tags, and list
// indexes from "0". If the document lacks part of the path, At returns the line of the last part that it
// has.
func (p Position) At(path ...string) Position {
	for _, key := range path {
		next, ok := p.children[key]
		if !ok {
			return p.atLine(p.line)
		}
		p = next
	}
	return p
}

// Item returns the position of an element of a list.
func (p Position) Item(i int) Position { return p.At(strconv.Itoa(i)) }

// Has reports whether the document gives the key a value here.
func (p Position) Has(key string) bool {
	_, ok := p.children[key]
	return ok
}

// Errorf returns an error that reads "file:line: message".
func (p Position) Errorf(format string, args ...any) error {
	return problem{p.file, p.line, fmt.Errorf(format, args...)}
}

func (p Position) atLine(line int) Position { return Position{file: p.file, line: line} }

func (p *Position) put(key string, child Position) {
	if p.children == nil {
		p.children = map[string]Position{}
	}
	p.children[key] = child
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

// Problems collects what is wrong with a document, so that one round of edits can fix it all. It keeps the
// first 20 problems and counts the rest.
type Problems struct {
	kept []problem
	more int
}

// Addf records a problem at a position.
func (ps *Problems) Addf(at Position, format string, args ...any) {
	if len(ps.kept) == maxProblems {
		ps.more++
		return
	}
	ps.kept = append(ps.kept, problem{at.file, at.line, fmt.Errorf(format, args...)})
}

// Suggest calls [Suggest], unless the list of problems is full and the suggestion would not be shown.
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
