package secret

// A trigramFilter is a Bloom filter of the three-byte sequences in a text. It rules out most of the hundreds
// of keywords without a search of the text for each.
type trigramFilter [1 << 15]bool

func newTrigramFilter(text string) *trigramFilter {
	var s trigramFilter
	for i := range len(text) - 2 {
		s[slot(text[i:i+3])] = true
	}
	return &s
}

func slot(triple string) uint32 {
	return (uint32(triple[0])<<16 | uint32(triple[1])<<8 | uint32(triple[2])) * 0x9e3779b1 >> 17
}

// lacks reports whether the word is certainly not in the text.
func (s *trigramFilter) lacks(word string) bool {
	for i := range len(word) - 2 {
		if !s[slot(word[i:i+3])] {
			return true
		}
	}
	return false
}
