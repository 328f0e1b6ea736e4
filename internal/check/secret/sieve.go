package secret

// A sieve knows, after one pass over a text, most of the words that are not in it.
// That spares a search of the whole text for each of some hundreds of keywords.
type sieve [1 << 15]bool

func sieveOf(text string) *sieve {
	var s sieve
	for i := range len(text) - 2 {
		s[slot(text[i:i+3])] = true
	}
	return &s
}

func slot(triple string) uint32 {
	return (uint32(triple[0])<<16 | uint32(triple[1])<<8 | uint32(triple[2])) * 0x9e3779b1 >> 17
}

// lacks is never true of a word that the text has.
func (s *sieve) lacks(word string) bool {
	for i := range len(word) - 2 {
		if !s[slot(word[i:i+3])] {
			return true
		}
	}
	return false
}
