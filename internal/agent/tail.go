package agent

import (
	"strings"
	"unicode/utf8"
)

// Limits on a turn's Output and Detail, in bytes, because the turn is stored in the event log. The
// transcript has the full text.
const (
	MaxOutput = 256 << 10
	MaxDetail = 4 << 10
)

// Tail returns text as valid UTF-8 of at most limit bytes. It keeps the end, because answers and errors come
// last. An ellipsis marks the cut.
func Tail(text string, limit int) string {
	const mark = "…"
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit + len(mark)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return mark + text[start:]
}
