package tui

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// JSON returns an encoder whose output is safe on a terminal too. Parsers read
// the same values from it.
func JSON(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(escaper{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// escaper escapes the control characters that JSON lets through. An encoder
// writes whole values, so no character is ever split.
type escaper struct{ io.Writer }

func (e escaper) Write(data []byte) (int, error) {
	var text strings.Builder
	for _, r := range string(data) {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	_, err := io.WriteString(e.Writer, text.String())
	return len(data), err
}
