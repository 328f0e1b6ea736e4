package gate

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// How much of a long output is kept, in lines and in bytes of a line.
const (
	headLines    = 30
	troubleLines = 80
	tailLines    = 60
	afterTrouble = 4
	maxLine      = 400
)

var (
	// Plain words are looked for first, since a pattern is slow on megabytes.
	hints   = []string{"err", "fail", "panic", "fatal", "exception", "assert", "expected", "undefined", "cannot", "not ok", "traceback", "✗", "✖", "×"}
	trouble = regexp.MustCompile(`\b(\w*error|err!|fail(s|ed|ure)?|panic|fatal|\w*exception|assert\w*|expected|undefined|cannot|not ok|traceback)\b|[✗✖×]`)
	success = regexp.MustCompile(`^\W*(ok|pass(ed)?|=== run|--- pass)\b|[✓✔]|\b0 (errors|failed|failures)\b`)
)

type line struct {
	number int
	text   string
}

// Excerpt returns what matters of a command's output: its start, the first
// lines that speak of trouble with those that follow them, and its end.
func Excerpt(output io.Reader) string {
	var kept, tail []line
	following := 0
	reader := bufio.NewReader(output)
	for number := 1; ; number++ {
		text, ok := readLine(reader)
		if !ok {
			return join(append(kept, tail...))
		}
		if tail = append(tail, line{number, text}); len(tail) <= tailLines {
			continue
		}
		oldest := tail[0]
		tail = tail[1:]
		if len(kept) < headLines+troubleLines && speaksOfTrouble(oldest.text) {
			following = 1 + afterTrouble
		}
		if following > 0 || oldest.number <= headLines {
			kept, following = append(kept, oldest), following-1
		}
	}
}

func speaksOfTrouble(text string) bool {
	text = strings.ToLower(text)
	for _, hint := range hints {
		if strings.Contains(text, hint) {
			return trouble.MatchString(text) && !success.MatchString(text)
		}
	}
	return false
}

func readLine(reader *bufio.Reader) (string, bool) {
	start, more, err := reader.ReadLine()
	if err != nil {
		return "", false
	}
	text := ansi.Strip(string(start))
	for more {
		_, more, _ = reader.ReadLine()
	}
	if len(text) > maxLine {
		text = text[:maxLine] + "…"
	}
	return strings.ToValidUTF8(text, ""), true
}

func join(lines []line) string {
	var text strings.Builder
	last := 0
	for _, l := range lines {
		if gap := l.number - last - 1; gap > 0 {
			fmt.Fprintf(&text, "[%d lines left out]\n", gap)
		}
		text.WriteString(l.text + "\n")
		last = l.number
	}
	return strings.TrimSpace(text.String())
}
