package memory

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// indexWords returns the words by which a text can be found.
func indexWords(text string) []string { return splitWords(text, true) }

// queryWords returns the words of a query, without duplicates.
func queryWords(text string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(splitWords(text, false), func(word string) bool {
		repeated := seen[word]
		seen[word] = true
		return repeated
	})
}

// splitWords splits text into lower-case words, without stop words. A word holds only letters, digits and
// marks, so FTS5 reads none of it as query syntax. An identifier is returned both whole and in its
// camel-case parts.
//
// A script without spaces, such as Chinese, is split into overlapping pairs of characters. If singles is
// set, each character is returned too, so that an index can match a query of one character.
func splitWords(text string, singles bool) (found []string) {
	add := func(word string) {
		if word = strings.ToLower(word); !stopWords[word] {
			found = append(found, word)
		}
	}
	for stretch, script := range scriptRuns(norm.NFKC.String(text)) {
		if script == spaced {
			add(stretch)
			for _, part := range camelParts(stretch) {
				add(part)
			}
			continue
		}
		letters := []rune(stretch)
		for i := range letters {
			if i > 0 {
				add(string(letters[i-1 : i+1]))
			}
			if singles || len(letters) == 1 {
				add(string(letters[i]))
			}
		}
	}
	return found
}

type script int

const (
	separator script = iota
	spaced
	unspaced
)

// unspacedScripts do not separate words with spaces. Korean has spaces, but joins particles to words.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func scriptOf(r rune) script {
	switch {
	case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
		return separator
	case r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unspacedScripts...)):
		return unspaced
	}
	return spaced
}

// scriptRuns yields each run of characters that are all spaced or all unspaced.
func scriptRuns(text string) iter.Seq2[string, script] {
	return func(yield func(string, script) bool) {
		start, current := 0, separator
		for i, r := range text + " " {
			if next := scriptOf(r); next != current {
				if current != separator && !yield(text[start:i], current) {
					return
				}
				start, current = i, next
			}
		}
	}
}

// camelParts splits a word such as parseHTTPHeader into parse, HTTP and Header. It returns nil for a plain
// word.
func camelParts(word string) (parts []string) {
	if !strings.ContainsFunc(word[1:], unicode.IsUpper) {
		return nil
	}
	letters, start := []rune(word), 0
	for i := 1; i < len(letters); i++ {
		// A word needs two letters after its capital, so that URLs is not split before the L.
		beginsWord := i+2 < len(letters) && unicode.IsLower(letters[i+1])
		if unicode.IsUpper(letters[i]) && (!unicode.IsUpper(letters[i-1]) || beginsWord) {
			parts, start = append(parts, string(letters[start:i])), i
		}
	}
	if start == 0 {
		return nil
	}
	return append(parts, string(letters[start:]))
}

// stopWords are left out of the index and of queries, because they would match nearly every entry.
var stopWords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a an and any are as at be been but by can do does for from had has have how i if in into is it its
		may must no not of on or our s should so t than that the their them then there these they this those to was we were what when
		where which who why will with would you your`) {
		set[word] = true
	}
	return set
}()
