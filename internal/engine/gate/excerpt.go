package gate

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/symphony/symphony/internal/report/errorline"
)

// These limit how much of a long output is kept. maxLine is in bytes, and the others are in lines.
const (
	headLines       = 30
	errorLines      = 80
	tailLines       = 60
	linesAfterError = 4
	maxLine         = 400
)

type line struct {
	number int
	text   string
}

// Excerpt shortens a command's output to its start, its first error lines with the lines that follow them,
// and its end.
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
		if len(kept) < headLines+errorLines && errorline.Match(oldest.text) {
			following = 1 + linesAfterError
		}
		if following > 0 || oldest.number <= headLines {
			kept, following = append(kept, oldest), following-1
		}
	}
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
