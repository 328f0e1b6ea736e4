package run

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// wording is what a message says, reduced to the parts that another writer would also use.
type wording struct {
	// weights holds the stem of each significant word.
	weights map[string]float64
	// names are the identifiers in the message, each as the stems of its parts.
	names [][]string
	// demands are the numbers that the message asks for, such as 204 in "must answer 204".
	demands []string
}

// A number or a name says more about a message's subject than an ordinary word does.
const (
	wordWeight   = 1
	nameWeight   = 1.5
	numberWeight = 2
)

var (
	wholeWord = regexp.MustCompile("`?[\\p{L}\\p{N}_]+")
	namePart  = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+|\d+`)
	demand    = regexp.MustCompile(`(?i)\b(?:must|should|expected|requires?|says?|said|asks?|asked|specifies|demands?|wants?|goal)\b((?: [^\s\d.,;]+){0,4}?) \(?(\d+)\b`)
	negation  = regexp.MustCompile(`(?i)\b(not|never)\b`)
	wordEnd   = regexp.MustCompile(`(ations?|ions?|ings?|ed|es|ly|s|e)$`)
	emptyWord = setOf(strings.Fields(`a an the this that these those it its they their them there here which what where when while who
		is are was were be been being has have had do does did get gets got can could will would may might must should shall
		and or but so if then than because as of to in on at by for from with without into per up out not no none never any each every all
		also still only even just again instead rather well too s t use uses used add change fix make please needs need
		goal task spec original says say said asks ask requires required require specifies expected wrong missing lacks ok http`))
	// sameMeaning holds words that reviewers use for one another.
	sameMeaning = map[string]string{"return": "answer", "respond": "answer", "respon": "answer", "status": "answer", "statu": "answer", "doubl": "twic"}
)

func setOf(words []string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words {
		set[word] = true
	}
	return set
}

func wordingOf(message string) wording {
	w := wording{weights: map[string]float64{}}
	for _, at := range wholeWord.FindAllStringIndex(message, -1) {
		text := message[at[0]:at[1]]
		weight, named := float64(wordWeight), isName(text, message[:at[0]])
		if named {
			weight = nameWeight
		}
		var stems []string
		parts := namePart.FindAllString(text, -1)
		for _, part := range parts {
			if part = strings.ToLower(part); unicode.IsDigit(rune(part[0])) {
				w.weights[part] = numberWeight
			} else if !emptyWord[part] || len(parts) > 1 {
				stems = append(stems, stem(part))
				w.weights[stem(part)] = max(w.weights[stem(part)], weight)
			}
		}
		if named && len(stems) > 0 {
			w.names = append(w.names, stems)
		}
	}
	for _, m := range demand.FindAllStringSubmatch(message, -1) {
		if !negation.MatchString(m[1]) {
			w.demands = append(w.demands, m[2])
		}
	}
	return w
}

// isName reports whether a word looks like an identifier: it is quoted, has an underscore, or has a capital
// letter that does not just begin a sentence. before is the text that comes before the word.
func isName(word, before string) bool {
	before = strings.TrimSpace(before)
	capital := strings.LastIndexFunc(word, unicode.IsUpper)
	beginsSentence := before == "" || strings.ContainsAny(before[len(before)-1:], ".:!?")
	return strings.ContainsAny(word, "`_") || capital > 0 || capital == 0 && !beginsSentence
}

// stem cuts an English word short, so that "rounds", "rounded" and "rounding" are the same.
func stem(word string) string {
	if short := wordEnd.ReplaceAllString(word, ""); len(short) >= 3 {
		word = short
	}
	letters := []rune(strings.ReplaceAll(word, "y", "i"))
	word = string(letters[:min(len(letters), 6)])
	if other, found := sameMeaning[word]; found {
		return other
	}
	return word
}

// overlap returns the share of two messages' weight that is in words which both have, from 0 to 1.
func (w wording) overlap(other wording) float64 {
	var shared, all float64
	for _, pair := range [][2]wording{{w, other}, {other, w}} {
		for word, weight := range pair[0].weights {
			if all += weight; pair[1].has(word) {
				shared += weight
			}
		}
	}
	return shared / max(all, 1)
}

func (w wording) has(word string) bool { return w.weights[word] > 0 }

// sharedDemand returns a number that both messages ask for, or "".
func (w wording) sharedDemand(other wording) string {
	if i := slices.IndexFunc(w.demands, func(number string) bool { return slices.Contains(other.demands, number) }); i >= 0 {
		return w.demands[i]
	}
	return ""
}

// mentionsNamesOf counts the other message's names of which w has all the parts.
func (w wording) mentionsNamesOf(other wording) (n int) {
	for _, name := range other.names {
		if !slices.ContainsFunc(name, func(part string) bool { return !w.has(part) }) {
			n++
		}
	}
	return n
}
