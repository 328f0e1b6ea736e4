package glob

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxLength leaves room for the longest path with every byte escaped.
	maxLength       = 8192
	maxAlternatives = 256
)

// Validate returns an error that says what is wrong with a pattern, or nil.
func Validate(pattern string) error {
	if _, err := parse(pattern); err != nil {
		return fmt.Errorf("pattern %.200q %w", pattern, err)
	}
	return nil
}

// Problems yields each error in a set, with the index of the pattern that it is about.
func (s Set) Problems() iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		includes := false
		for i, pattern := range s {
			includes = includes || !excludes(pattern)
			if err := Validate(pattern); err != nil && !yield(i, err) {
				return
			}
		}
		if len(s) > 0 && !includes {
			yield(0, errors.New(`exclusions alone match nothing; add a pattern to exclude from, such as "**"`))
		}
	}
}

// parse returns a shape for each of a pattern's alternatives.
func parse(pattern string) ([]shape, error) {
	if len(pattern) > maxLength {
		return nil, fmt.Errorf("is longer than %d bytes", maxLength)
	}
	alternatives, err := expand(strings.TrimPrefix(pattern, "!"))
	if err != nil {
		return nil, err
	}
	alternatives = slices.DeleteFunc(alternatives, func(s string) bool { return s == "" })
	if len(alternatives) == 0 {
		return nil, errors.New("is empty; write ** for every path")
	}
	shapes := make([]shape, len(alternatives))
	for i, alternative := range alternatives {
		if shapes[i], err = parseShape(alternative); err != nil {
			return nil, err
		}
	}
	return shapes, nil
}

// expand returns every pattern that the braces of a pattern stand for.
func expand(pattern string) ([]string, error) {
	var done []string
	queue := []string{pattern}
	for i := 0; i < len(queue); i++ {
		before, choices, after, err := cutBraces(queue[i])
		if err != nil {
			return nil, err
		}
		if choices == nil {
			done = append(done, before)
		}
		if len(done) > maxAlternatives || len(queue)+len(choices) > 4*maxAlternatives {
			return nil, fmt.Errorf("has more than %d alternatives; use a wildcard", maxAlternatives)
		}
		for _, choice := range choices {
			queue = append(queue, before+choice+after)
		}
	}
	return done, nil
}

// cutBraces cuts a pattern around its first pair of braces, if it has one.
func cutBraces(pattern string) (before string, choices []string, after string, err error) {
	depth, start := 0, 0
	for i := 0; i < len(pattern) && depth >= 0; i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				before, start = pattern[:i], i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, pattern[start:i]), i+1
		case c == '}':
			if depth--; depth == 0 {
				return before, append(choices, pattern[start:i]), pattern[i+1:], nil
			}
		}
	}
	if depth != 0 {
		return "", nil, "", errors.New(`has unbalanced braces; write \{ or \} for the character itself`)
	}
	return pattern, nil, "", nil
}

func parseShape(alternative string) (shape, error) {
	var s shape
	filesOnly := false
	for part := range strings.SplitSeq(alternative, "/") {
		filesOnly = false
		switch {
		case part == "..":
			return nil, errors.New(`contains ".."; write the path from the repository's root`)
		case part == "**":
			s = append(s, nil)
		case isName(part):
			n, err := parseName(part)
			if err != nil {
				return nil, err
			}
			s = append(s, n)
			filesOnly = slices.Min(n) < 0 && slices.Contains(n[1:], '.')
		}
	}
	if !filesOnly {
		s = append(s, nil)
	}
	return s, nil
}

var errBackslash = errors.New(`has a \ that escapes nothing; separate folders with /`)

func parseName(text string) (name, error) {
	n := make(name, 0, len(text))
	escaped := false
	for _, c := range text {
		switch {
		case escaped && (unicode.IsLetter(c) || unicode.IsDigit(c)):
			return nil, errBackslash
		case escaped:
			n, escaped = append(n, c), false
		case c == '\\':
			escaped = true
		case c == '*':
			n = append(n, anyRun)
		case c == '?':
			n = append(n, anyOne)
		default:
			n = append(n, c)
		}
	}
	if escaped {
		return nil, errBackslash
	}
	return n, nil
}
