package codemap

import (
	"cmp"
	"math"
	"math/bits"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/symphony/symphony/internal/noise"
)

// Search returns the interfaces whose names and paths best match the query, best first. The query may be a
// name or a whole sentence. Unlike [Map.Relevant], it returns weak matches too, because someone asked for them.
func (m *Map) Search(query string, limit int) []Interface {
	if found, ok := m.Interface(ID(query)); ok && limit > 0 {
		return []Interface{found}
	}
	hits := m.match(query)
	secondary := map[string]bool{}
	for i, h := range hits {
		if _, known := secondary[h.file]; !known {
			secondary[h.file] = noise.IsSecondary(h.file)
		}
		if secondary[h.file] {
			hits[i].score /= 2
		}
	}
	slices.SortFunc(hits, byScore)
	var best []Interface
	for _, h := range hits {
		if len(best) >= limit {
			break
		}
		if found, _ := m.Interface(h.id()); !slices.Contains(best, found) {
			best = append(best, found)
		}
	}
	return best
}

// A hit is an interface with a score. A score of 1 is worth one word that no other interface has.
type hit struct {
	symbol     symbol
	schema     ID
	file, name string
	score      float64
	// inName and inPath have one bit for each matching term. otherWords counts the rest of the name.
	inName, inPath uint64
	otherWords     int
}

func (h hit) id() ID { return use{symbol: h.symbol, schema: h.schema}.id() }

// match returns the interfaces that have a word of the query in their name or path. Rare words count most, and
// a name counts less for each of its words that the query lacks.
func (m *Map) match(query string) []hit {
	const pathWeight = 0.25
	terms := termsOf(query)
	var hits []hit
	all := len(m.schemas.byID)
	for i := range m.sources {
		s := &m.sources[i]
		inPath, _ := terms.match(strings.TrimSuffix(s.path, path.Ext(s.path)))
		for _, declared := range s.symbols() {
			if !declared.listed() {
				continue
			}
			h := hit{symbol: declared, file: s.path, inPath: inPath}
			if !declared.whole() {
				h.name = declared.decl.Name
				h.inName, h.otherWords = terms.match(h.name)
			}
			if all++; h.inName|h.inPath != 0 {
				if len(hits) == cap(hits) { // A goal can match most of a large repository, and append grows too slowly for that.
					hits = slices.Grow(hits, len(hits))
				}
				hits = append(hits, h)
			}
		}
	}
	for id, declared := range m.schemas.byID {
		h := hit{schema: id, file: declared.File, name: declared.Name}
		if h.inName, h.otherWords = terms.match(declared.Name); h.inName != 0 {
			kind, _ := terms.match(string(declared.Kind)) // As in "the users table".
			h.inName |= kind
		}
		if h.inPath, _ = terms.match(declared.File + " " + declared.Signature); h.inName|h.inPath != 0 {
			hits = append(hits, h)
		}
	}
	rarity, quoted := terms.rarity(hits, all), identifiersIn(query)
	for i := range hits {
		h := &hits[i]
		matched := bits.OnesCount64(h.inName)
		h.score = rarity.sum(h.inName)*float64(matched)/float64(max(matched+h.otherWords, 1)) + pathWeight*rarity.sum(h.inPath&^h.inName)
		if h.inName != 0 && quoted[h.name[strings.LastIndexByte(h.name, '.')+1:]] {
			h.score++
		}
	}
	return hits
}

// identifiersIn returns the words of a text that are written as code, such as addUser, add_user and `add`.
func identifiersIn(text string) map[string]bool {
	found := map[string]bool{}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '`' }) {
		if _, rest := nextWord(nil, field); rest != "" || field[0] == '`' || field == text {
			found[strings.Trim(field, "`")] = true
		}
	}
	return found
}

// weights holds a weight for each term.
type weights [maxTerms]float64

func (w *weights) sum(held uint64) (total float64) {
	for ; held != 0; held &= held - 1 {
		total += w[bits.TrailingZeros64(held)]
	}
	return total
}

// rarity weights each term from 1, if only one of all the interfaces has it, down to nearly 0. A word that is
// common in goals weighs little in any repository.
func (t terms) rarity(hits []hit, all int) *weights {
	const commonWeight = 0.15
	var w weights
	for _, h := range hits {
		for held := h.inName | h.inPath; held != 0; held &= held - 1 {
			w[bits.TrailingZeros64(held)]++
		}
	}
	for word, term := range t {
		if w[term] = math.Log(1+float64(all)/max(w[term], 1)) / math.Log(1+float64(all)); noise.IsCommon(word) {
			w[term] *= commonWeight
		}
	}
	return &w
}

func byScore(a, b hit) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Or(cmp.Compare(b.schema, a.schema), cmp.Compare(a.file, b.file), cmp.Compare(a.name, b.name))
}

// terms numbers the distinct words of a query.
type terms map[string]int

const maxTerms = 64

// stopWords are left out of queries. They carry no meaning, and would match names such as isTheSame.
var stopWords = strings.Fields("a an and are as at be by for from in is it of on or that the this to with")

func termsOf(query string) terms {
	t := terms{}
	for word, rest := nextWord(nil, query); len(word) > 0 && len(t) < maxTerms; word, rest = nextWord(nil, rest) {
		if _, seen := t[string(word)]; !seen && !slices.Contains(stopWords, string(word)) {
			t[string(word)] = len(t)
		}
	}
	return t
}

func (t terms) match(text string) (held uint64, others int) {
	var buffer [32]byte
	for word, rest := nextWord(buffer[:0], text); len(word) > 0; word, rest = nextWord(buffer[:0], rest) {
		if term, ok := t[string(word)]; ok {
			held |= 1 << term
		} else {
			others++
		}
	}
	return held, others
}

// nextWord appends the first word of text to word, in lower case and in the singular. For example,
// parseHTTPHeaders has the words parse, http and header.
func nextWord(word []byte, text string) (_ []byte, rest string) {
	upper := func(i int) bool { return i < len(text) && 'A' <= text[i] && text[i] <= 'Z' }
	lower := func(i int) bool {
		return i < len(text) && ('a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9' || text[i] >= 0x80)
	}
	i := 0
	for i < len(text) && !upper(i) && !lower(i) {
		i++
	}
	for ; lower(i) || upper(i) && (len(word) == 0 || upper(i-1) && !lower(i+1)); i++ {
		if word = append(word, text[i]); upper(i) {
			word[len(word)-1] += 'a' - 'A'
		}
	}
	if n := len(word); n > len("this") && word[n-1] == 's' {
		word = word[:n-1]
	}
	return word, text[i:]
}
