package memory

import (
	"slices"
	"strings"
)

// commentStyle describes how a family of languages writes doc comments. Comments are found line by line,
// which needs no parser and works on broken code.
type commentStyle struct {
	// mark begins a comment line at the left margin. An indented comment counts only if it begins with one of
	// docMarks.
	mark     string
	docMarks []string
	// blocks is set if the language has /** */ comments, and /* */ comments at the left margin.
	blocks     bool
	docstrings bool
}

var commentStyles = func() map[string]commentStyle {
	styles := map[string]commentStyle{
		".py": {mark: "#", docstrings: true},
		".rb": {mark: "#", docMarks: []string{"#"}},
		".sh": {mark: "#"}, ".sql": {mark: "--"},
	}
	for _, ext := range strings.Fields(`.go .ts .tsx .mts .cts .js .jsx .mjs .cjs .rs .java .kt .scala .swift .cs .c .h .cc .cpp .hpp .php .dart .proto .prisma`) {
		styles[ext] = commentStyle{mark: "//", docMarks: []string{"///", "//!"}, blocks: true}
	}
	return styles
}()

// minComment is the least length of an indexed comment, in bytes. Shorter comments tend only to repeat a
// name.
const minComment = 40

// comments returns the doc comments of a source file. The title of each is the declaration that it
// describes.
func (s commentStyle) comments(lines []string) (found []passage) {
	var definition, lastCode string
	for i := 0; i < len(lines); {
		line := strings.TrimSpace(lines[i])
		p := passage{line: i + 1}
		docstring := s.docstrings && strings.HasPrefix(line, `"""`) && (lastCode == "" || strings.HasSuffix(lastCode, ":"))
		switch {
		case docstring:
			p.title, p.lines = definition, enclosed(lines[i:], `"""`, `"""`)
		case s.blocks && (strings.HasPrefix(line, "/**") || strings.HasPrefix(lines[i], "/*")):
			p.lines = enclosed(lines[i:], "/*", "*/")
		case s.isCommentLine(lines[i]):
			for j := i; j < len(lines) && s.isCommentLine(lines[j]); j++ {
				p.lines = append(p.lines, strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(lines[j]), s.mark+"!")))
			}
		default:
			if strings.HasPrefix(line, "def ") || strings.HasPrefix(line, "async def ") || strings.HasPrefix(line, "class ") {
				definition = line
			}
			if line != "" {
				lastCode = line
			}
			i++
			continue
		}
		if i += len(p.lines); !docstring && i < len(lines) {
			p.title = strings.TrimRight(strings.TrimSpace(lines[i]), " {(")
		}
		if text := strings.Join(p.lines, " "); len(text) >= minComment && !boilerplate(text) {
			found = append(found, p)
		}
	}
	return found
}

func (s commentStyle) isCommentLine(line string) bool {
	return strings.HasPrefix(line, s.mark) ||
		slices.ContainsFunc(s.docMarks, func(mark string) bool { return strings.HasPrefix(strings.TrimSpace(line), mark) })
}

// enclosed returns the lines of text between the marks open and end.
func enclosed(lines []string, open, end string) (inside []string) {
	for i, line := range lines {
		if i == 0 {
			_, line, _ = strings.Cut(line, open)
		}
		line, _, ended := strings.Cut(line, end)
		if inside = append(inside, strings.TrimSpace(strings.TrimLeft(line, " \t*"))); ended {
			break
		}
	}
	return inside
}

func boilerplate(text string) bool {
	return strings.HasPrefix(text, "go:") || strings.HasPrefix(text, "eslint-") ||
		strings.Contains(text, "Copyright") || strings.Contains(text, "SPDX-License") || strings.Contains(text, "Licensed ")
}
