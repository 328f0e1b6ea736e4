package agent

import (
	"strings"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/config"
)

// A turn goes into the event log, so its texts are bounded, in bytes. The
// transcript has the rest.
const (
	MaxOutput = 256 << 10
	MaxDetail = 4 << 10
)

// Tail returns text as valid UTF-8 of at most limit bytes. The end is what it
// keeps, since that is where answers and errors are; an ellipsis marks a cut.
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

// Cost is what tokens come to in US dollars, or zero without a price.
func Cost(price *config.Price, input, output int64) float64 {
	if price == nil {
		return 0
	}
	return (float64(input)*price.Input + float64(output)*price.Output) / 1e6
}
