package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// encodings returns the usual ways to write a secret: plain, in a URL, in JSON, in hex and in base64.
func encodings(secret string) []string {
	quoted, _ := json.Marshal(secret) // Any string can be marshalled.
	digits := hex.EncodeToString([]byte(secret))
	all := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1]), digits, strings.ToUpper(digits)}
	// Base64 works on three bytes at a time, so a secret inside a longer text has three encodings. Each
	// leaves out the characters that also depend on the surrounding bytes.
	for lead := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, lead), secret...))
			all = append(all, encoded[(8*lead+5)/6:8*(lead+len(secret))/6])
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Redact replaces every encoding of a secret in a text.
func Redact(text, secret string) string {
	if len(secret) < shortestValue {
		return text
	}
	for _, encoded := range encodings(secret) {
		text = strings.ReplaceAll(text, encoded, Masked)
	}
	return text
}

// searchable is a known secret, with the compacted texts to search for.
type searchable struct {
	Known
	needles [][]byte
}

func newSearchable(k Known) searchable {
	texts := encodings(k.Text)
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		wide, _ := binary.Append(nil, order, utf16.Encode([]rune(k.Text))) // Numbers can always be written.
		texts = append(texts, string(wide))
	}
	for line := range strings.Lines(k.Text) { // A private key may be written with other line breaks.
		if line = strings.TrimSpace(line); looksRandom(line) {
			texts = append(texts, line)
		}
	}
	s := searchable{Known: k}
	for _, text := range texts {
		needle := compact([]byte(text), false).text
		if len(needle) >= shortestValue && !slices.ContainsFunc(s.needles, func(n []byte) bool { return bytes.Equal(n, needle) }) {
			s.needles = append(s.needles, needle)
		}
	}
	return s
}

// compacted is a text without white space, backslashes and zero bytes. Removing them undoes line wrapping,
// most quoting, and UTF-16.
type compacted struct {
	text []byte
	// breaks holds the offset in text at which each line ends.
	breaks []int
}

func compact(text []byte, decodePercent bool) compacted {
	s := compacted{text: make([]byte, 0, len(text))}
	for i := 0; i < len(text); i++ {
		c := [1]byte{text[i]}
		if c[0] == '\n' {
			s.breaks = append(s.breaks, len(s.text))
		} else if decodePercent && c[0] == '%' && i+2 < len(text) {
			if _, err := hex.Decode(c[:], text[i+1:i+3]); err == nil {
				i += 2
			}
		}
		if c[0] > ' ' && c[0] != '\\' {
			s.text = append(s.text, c[0])
		}
	}
	return s
}

// line returns the line, counted from 0, on which a secret begins in any encoding.
func (s compacted) line(secret searchable) (line int, found bool) {
	for _, needle := range secret.needles {
		if at := bytes.Index(s.text, needle); at >= 0 {
			line, _ = slices.BinarySearch(s.breaks, at+1)
			return line, true
		}
	}
	return 0, false
}

// Occurrence is a place where a text contains a known secret.
type Occurrence struct {
	Known
	// Line counts from 0.
	Line int
}

// Search returns one occurrence of each remembered secret that a text contains in any encoding.
func (m *Masker) Search(text []byte) (found []Occurrence) {
	m.mu.Lock()
	secrets := m.secrets
	m.mu.Unlock()
	if len(secrets) == 0 {
		return nil
	}
	views := []compacted{compact(text, false)}
	if bytes.IndexByte(text, '%') >= 0 {
		views = append(views, compact(text, true))
	}
	for _, secret := range secrets {
		for _, view := range views {
			if line, ok := view.line(secret); ok {
				found = append(found, Occurrence{secret.Known, line})
				break
			}
		}
	}
	return found
}

// PrintableText returns the runs of printable ASCII in binary data, one run per line. It reads UTF-16 and
// UTF-32 too.
func PrintableText(data []byte) string {
	views := [][]byte{data}
	if bytes.IndexByte(data, 0) >= 0 {
		views = append(views, bytes.ReplaceAll(data, []byte{0}, nil))
	}
	var text strings.Builder
	for _, view := range views {
		start := 0
		for i := 0; i <= len(view); i++ {
			if i < len(view) && (' ' <= view[i] && view[i] <= '~' || '\t' <= view[i] && view[i] <= '\r') {
				continue
			}
			if i-start >= 2*shortestValue {
				text.Write(view[start:i])
				text.WriteByte('\n')
			}
			start = i + 1
		}
	}
	return text.String()
}
