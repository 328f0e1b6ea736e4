package document

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxWord bounds a comparison, which takes quadratic time.
const maxWord = 200

// Suggest returns ` (did you mean "x"?)` for the known word that word most
// likely misspells, or "" when none is close. The order of known is immaterial.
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

// SuggestOrList is [Suggest] for a short list, which it names in full when no word of
// it is close.
func SuggestOrList(word string, known []string) string {
	if suggestion := Suggest(word, known); suggestion != "" || len(known) == 0 {
		return suggestion
	}
	return "; choose from " + strings.Join(known, ", ")
}

// distance counts the slips between two words. Past limit it may stop counting.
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
