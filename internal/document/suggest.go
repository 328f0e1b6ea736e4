package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxWord limits the length of a word to compare, since a comparison takes quadratic time.
const maxWord = 200

// Suggest returns ` (did you mean "x"?)` for the known word that word most likely misspells, or "" if none
// is close. The order of known does not matter.
func Suggest(word string, known []string) string {
	if len(word) > maxWord {
		return ""
	}
	word = fold(word)
	length := utf8.RuneCountInString(word)
	best, least := "", min(max(length/3, 1), 3)
	for _, candidate := range known {
		d := distance(word, fold(candidate), least)
		if d < least || d == least && (best == "" || candidate < best) {
			best, least = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// SuggestOrList is [Suggest] for a short list. If no known word is close, it lists them all.
func SuggestOrList(word string, known []string) string {
	if suggestion := Suggest(word, known); suggestion != "" || len(known) == 0 {
		return suggestion
	}
	return "; choose from " + strings.Join(known, ", ")
}

// distance returns the edit distance between two words. A result above limit may be too low.
func distance(a, b string, limit int) int {
	x, y := []rune(a), []rune(b)
	if gap := max(len(x)-len(y), len(y)-len(x)); gap > limit {
		return gap
	}
	d := levenshtein.ComputeDistance(a, b)
	slices.Sort(x)
	slices.Sort(y)
	if d == 2 && slices.Equal(x, y) {
		return 1 // Two letters changed places.
	}
	return d
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes depends_on, depends-on and DependsOn the same word as dependsOn.
func fold(word string) string { return strings.ToLower(separators.Replace(word)) }
