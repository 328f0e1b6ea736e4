package table

import (
	"iter"
	"slices"
	"strings"
)

// lex yields the words of SQL with their offsets. Comments are dropped, and
// names are in lower case. A quoted name keeps one leading quote, so that it
// is never taken for a keyword.
func lex(sql string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(sql); {
			word, size := nextWord(sql[at:])
			if word != "" && !yield(at, word) {
				return
			}
			at += size
		}
	}
}

func nextWord(s string) (word string, size int) {
	through := func(from int, closer string) int {
		if i := strings.Index(s[from:], closer); i >= 0 {
			return from + i + len(closer)
		}
		return len(s)
	}
	switch c := s[0]; {
	case c <= ' ':
		return "", 1
	case strings.HasPrefix(s, "--"), strings.HasPrefix(s, "# "):
		return "", through(1, "\n")
	case strings.HasPrefix(s, "/*"):
		return "", through(2, "*/")
	case c == '\'':
		size = through(1, "'")
		// MySQL's \' does not end the text, but a standard '\' does.
		for size < len(s) && s[size-2] == '\\' && inName(s[size]) {
			size = through(size, "'")
		}
		return s[:size], size
	case c == '"', c == '`':
		size = through(1, s[:1])
		return `"` + strings.ToLower(strings.Trim(s[:size], s[:1])), size
	case c == '[' && len(s) > 1 && s[1] >= 'A' && inName(s[1]):
		size = through(1, "]")
		return `"` + strings.ToLower(strings.Trim(s[:size], "[]")), size
	case c == '$':
		if tag := 1 + nameLength(s[1:]); tag < len(s) && s[tag] == '$' {
			return "$$", through(tag+1, s[:tag+1])
		}
	case inName(c):
		size = nameLength(s)
		return strings.ToLower(s[:size]), size
	}
	return s[:1], 1
}

func inName(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func nameLength(s string) (n int) {
	for n < len(s) && inName(s[n]) {
		n++
	}
	return n
}

// words is the unread part of a statement.
type words []string

func (w words) peek() string {
	if len(w) == 0 {
		return ""
	}
	return w[0]
}

// take reads a phrase if it comes next.
func (w *words) take(phrase ...string) bool {
	found := len(*w) >= len(phrase) && slices.Equal((*w)[:len(phrase)], phrase)
	if found {
		*w = (*w)[len(phrase):]
	}
	return found
}

// skip reads past any of these words.
func (w *words) skip(noise ...string) {
	for slices.Contains(noise, w.peek()) {
		*w = (*w)[1:]
	}
}

// name reads a name, and drops what qualifies it.
func (w *words) name() string {
	for {
		_ = w.take("if", "not", "exists") || w.take("if", "exists")
		word := w.peek()
		if word == "" || word[0] != '"' && !inName(word[0]) {
			return ""
		}
		if *w = (*w)[1:]; !w.take(".") {
			return strings.TrimPrefix(word, `"`)
		}
	}
}

// items splits a list at the commas outside brackets, and stops at a bracket that closes the list. It yields
// each item with the index of its first word.
func (w words) items() iter.Seq2[int, words] {
	return func(yield func(int, words) bool) {
		for start, i, depth := 0, 0, 0; ; i++ {
			word := w[i:].peek()
			last := word == "" || word == ")" && depth == 0
			switch {
			case last, word == "," && depth == 0:
				if i > start && !yield(start, w[start:i]) || last {
					return
				}
				start = i + 1
			case word == "(", word == "[":
				depth++
			case word == ")", word == "]":
				depth--
			}
		}
	}
}

func (w words) String() string {
	const noSpaceBefore, noSpaceAfter = "()[],.:", "([.:"
	var text strings.Builder
	for i, word := range w {
		if i > 0 && !strings.Contains(noSpaceBefore, word) && !strings.Contains(noSpaceAfter, w[i-1]) {
			text.WriteByte(' ')
		}
		text.WriteString(strings.TrimPrefix(word, `"`))
	}
	return text.String()
}
