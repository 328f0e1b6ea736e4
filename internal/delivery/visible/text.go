// Package visible reduces a ticket or a comment to what its page shows, so that an
// agent is told nothing that the person who asked for the work could not see.
package visible

import (
	"strings"
	"unicode"
)

// Text removes invisible characters from plain text, such as a title.
func Text(text string) string {
	var shown strings.Builder
	var last rune
	for _, r := range text {
		// Emoji and some scripts need a joiner, so a single joiner stays. A sequence of joiners could encode a
		// message.
		joins := strings.ContainsRune("\u200c\u200d\ufe0e\ufe0f", r) && last > unicode.MaxASCII && (!invisible(last) || last == '\ufe0f' && r == '\u200d')
		if joins || !invisible(r) {
			shown.WriteRune(r)
		}
		last = r
	}
	return shown.String()
}

func invisible(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
