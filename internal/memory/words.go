package memory

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// indexWords returns the words by which a text can be found.
func indexWords(text string) []string { return words(text, true) }

// queryWords returns the words to look for, each once.
func queryWords(text string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(words(text, false), func(word string) bool {
		repeated := seen[word]
		seen[word] = true
		return repeated
	})
}

// words holds only letters, digits and marks, so none of it is syntax to FTS5.
// An identifier counts whole and by its parts. Scripts without spaces count by
// pairs of characters; an index has the single ones too, for a query of one.
func words(text string, singles bool) (found []string) {
	add := func(word string) {
		if word = strings.ToLower(word); !fillers[word] {
			found = append(found, word)
		}
	}
	for stretch, script := range stretches(norm.NFKC.String(text)) {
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

// Korean has spaces, but joins its particles to its words.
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

// stretches yields the runs of letters that are of one kind of script.
func stretches(text string) iter.Seq2[string, script] {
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

// camelParts splits parseHTTPHeader in three, and returns nothing for a plain word.
func camelParts(word string) (parts []string) {
	if !strings.ContainsFunc(word[1:], unicode.IsUpper) {
		return nil
	}
	letters, start := []rune(word), 0
	for i := 1; i < len(letters); i++ {
		// The s of URLs begins no word.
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

// fillers would match nearly everything.
var fillers = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a an and any are as at be been but by can do does for from had has have how i if in into is it its
		may must no not of on or our s should so t than that the their them then there these they this those to was we were what when
		where which who why will with would you your`) {
		set[word] = true
	}
	return set
}()
