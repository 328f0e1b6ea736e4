package document

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A block is a part of an answer that is meant as data.
type block struct {
	start, end int
	open       bool // the closing bracket or fence is missing
}

var (
	fenceLine = regexp.MustCompile("^\\s*(?:```+|~~~+)\\s*([^`\\s]*)[^`]*$")
	dataFence = regexp.MustCompile(`(?i)^(|ya?ml|json.?|te?xt)$`)
	// Keys in prose, as in "Note: ...", begin with a capital.
	keyLine = regexp.MustCompile(`^ *["']?[a-z][\w-]*["']?:(\s|$)`)
	// An object in the middle of a line must begin like JSON. That distinguishes it from braces in code and
	// prose.
	jsonStart = regexp.MustCompile(`^(\[\s*)?\{\s*"[\w$-]*("\s*:|"?\s*$)`)
	flowStart = regexp.MustCompile(`^\{\s*'?\w+'?\s*:`)
)

// maxOpenObjects limits the number of unclosed objects, since each costs a search to the end of the text.
const maxOpenObjects = 100

// A finder scans an answer once for its last block. It skips each block as a whole, so data that a block
// quotes is never mistaken for a later block.
type finder struct {
	text     string
	mentions [][]int        // the offsets of each mention of a key, in order
	heading  *regexp.Regexp // matches a line of YAML that begins with one of the keys

	fence       *fence // the code fence that the scan is inside, if any
	openObjects int
	last        *block
}

type fence struct {
	body, indent int
	holdsData    bool
}

func lastBlock(text string, keys []string) (block, bool) {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = regexp.QuoteMeta(key)
	}
	key := `\b(` + strings.Join(quoted, "|") + `)["']?`
	f := finder{
		text:     text,
		mentions: regexp.MustCompile(`(?i)`+key+`\s*:`).FindAllStringIndex(text, -1),
		heading:  regexp.MustCompile(`^ *["']?` + key + `:(\s|$)`),
	}
	for at := 0; at < len(text); {
		at = f.line(at)
	}
	if f.last == nil {
		return block{}, false
	}
	return *f.last, true
}

// line scans the line at start, with any block that begins on it. It returns the offset at which to
// continue.
func (f *finder) line(start int) int {
	line := lineAt(f.text, start)
	switch marker := fenceLine.FindStringSubmatch(line); {
	case marker != nil && f.fence == nil:
		f.fence = &fence{start + len(line), indent(line), dataFence.MatchString(marker[1])}
	case f.fence != nil && f.fence.closedBy(line):
		f.fence = nil
	case f.fence == nil && f.heading.MatchString(line):
		f.last = new(bareYAML(f.text, start))
		return f.last.end
	case f.fence != nil && f.fence.holdsData && f.heading.MatchString(line):
		f.last = new(f.fence.block(f.text, start))
		return f.last.end
	}
	at := start + indent(line)
	for first := at; at < len(f.text) && f.text[at] != '\n'; {
		rest := f.text[at:]
		if strings.IndexByte("{[", rest[0]) >= 0 && (jsonStart.MatchString(rest) || at == first && flowStart.MatchString(rest)) {
			at = f.object(at)
		} else {
			at++
		}
	}
	return at + 1
}

// object scans from an opening bracket, and returns the offset at which to continue.
func (f *finder) object(start int) int {
	rest := f.text[start:]
	if length, closed := balanced(rest); closed {
		if f.mentionsKey(start, start+length) {
			f.last = &block{start: start, end: start + length}
		}
		return start + length
	}
	f.openObjects++
	err := json.NewDecoder(strings.NewReader(strings.TrimSpace(rest))).Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) || f.openObjects > maxOpenObjects {
		f.last = &block{start: start, open: true}
		return len(f.text)
	}
	// The unclosed object may be a fragment in the prose, so the scan continues.
	if f.mentionsKey(start, len(f.text)) {
		f.last = &block{start: start, open: true}
	}
	return start + 1
}

func (f *finder) mentionsKey(start, end int) bool {
	i, _ := slices.BinarySearchFunc(f.mentions, start, func(span []int, at int) int { return span[0] - at })
	return i < len(f.mentions) && f.mentions[i][1] <= end
}

// balanced returns the length of text up to the bracket that closes its first.
func balanced(text string) (length int, closed bool) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1, true
			}
		}
	}
	return 0, false
}

// closedBy reports whether a line closes the fence. A fence marker that is indented further does not, since
// it may be inside a value.
func (f *fence) closedBy(line string) bool {
	return indent(line) <= f.indent && fenceLine.MatchString(line)
}

// block returns the whole body of the fence. from is the offset of a line inside it.
func (f *fence) block(text string, from int) block {
	for line := range strings.Lines(text[from:]) {
		if f.closedBy(line) {
			return block{start: f.body, end: from}
		}
		from += len(line)
	}
	return block{start: f.body, end: from, open: true}
}

// bareYAML returns the lines that form one mapping with the line at heading.
func bareYAML(text string, heading int) block {
	margin := indent(lineAt(text, heading))
	isKey := func(line string) bool { return indent(line) == margin && keyLine.MatchString(line) }
	isInner := func(line string) bool {
		content := strings.TrimSpace(line)
		return content == "" || indent(line) > margin || indent(line) == margin && strings.IndexByte("-#]}", content[0]) >= 0 && content != "---"
	}

	p := block{start: heading, end: heading + len(lineAt(text, heading))}
	for at := heading; at > 0; {
		at = strings.LastIndexByte(text[:at-1], '\n') + 1
		if line := lineAt(text, at); isKey(line) {
			p.start = at
		} else if !isInner(line) {
			break
		}
	}
	afterBlank := false
	for line := range strings.Lines(text[p.end:]) {
		// Include a stray line in the middle of the data, so that the parser rejects it. Stopping there would
		// silently drop the rest.
		stray := !afterBlank && indent(lineAt(text, p.end+len(line))) > margin
		if !isKey(line) && !isInner(line) && !stray {
			break
		}
		p.end += len(line)
		afterBlank = strings.TrimSpace(line) == ""
	}
	return p
}

// lineAt returns the line that begins at start, with its line break.
func lineAt(text string, start int) string {
	if end := strings.IndexByte(text[start:], '\n'); end >= 0 {
		return text[start : start+end+1]
	}
	return text[start:]
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
