package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// NewJSONEncoder returns an encoder that also escapes the characters that could
// command a terminal. The escapes do not change the values that a parser reads.
func NewJSONEncoder(w io.Writer) *json.Encoder {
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
