package codemap

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Search returns the interfaces whose names and paths best match the query, best first. The query may be a
// name or a whole sentence. Rare words count most.
func (m *Map) Search(query string, limit int) []Interface {
	if found, ok := m.Interface(ID(query)); ok && limit > 0 {
		return []Interface{found}
	}
	terms := termsOf(query)
	var hits []hit
	for i := range m.sources {
		s := &m.sources[i]
		inPath, _ := terms.match(s.path)
		for _, declared := range s.symbols() {
			h := hit{symbol: declared, inPath: inPath}
			if !declared.whole() {
				h.inName, h.otherWords = terms.match(declared.decl.Name)
			}
			if h.inName|h.inPath != 0 && declared.listed() {
				hits = append(hits, h)
			}
		}
	}
	for id, declared := range m.schemas.byID {
		h := hit{schema: id}
		h.inName, h.otherWords = terms.match(declared.Name)
		if h.inPath, _ = terms.match(declared.File + " " + declared.Signature); h.inName|h.inPath != 0 {
			hits = append(hits, h)
		}
	}
	rank(hits)
	var best []Interface
	for _, h := range hits {
		if len(best) >= limit {
			break
		}
		if found, _ := m.Interface(use{symbol: h.symbol, schema: h.schema}.id()); !slices.Contains(best, found) {
			best = append(best, found)
		}
	}
	return best
}

// A hit is an interface that matches a query. inName and inPath have one bit for each matching term.
type hit struct {
	symbol         symbol
	schema         ID
	inName, inPath uint64
	otherWords     int
	score          float64
}

func rank(hits []hit) {
	const nameWeight = 3
	var matches, rarity [maxTerms]float64
	for _, h := range hits {
		for held := h.inName | h.inPath; held != 0; held &= held - 1 {
			matches[bits.TrailingZeros64(held)]++
		}
	}
	for term, count := range matches {
		rarity[term] = math.Log(1 + float64(len(hits))/max(count, 1))
	}
	for i := range hits {
		h := &hits[i]
		for held := h.inName | h.inPath; held != 0; held &= held - 1 {
			if term := bits.TrailingZeros64(held); h.inName>>term&1 == 1 {
				h.score += rarity[term] * (1 + nameWeight/(1+float64(h.otherWords)/2))
			} else {
				h.score += rarity[term]
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		switch {
		case a.score != b.score:
			return cmp.Compare(b.score, a.score)
		case a.schema != "" || b.schema != "":
			return cmp.Compare(b.schema, a.schema)
		case a.symbol.source != b.symbol.source:
			return cmp.Compare(a.symbol.path, b.symbol.path)
		}
		return cmp.Compare(a.symbol.decl.Name, b.symbol.decl.Name)
	})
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
