package brief

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/run"
)

// LongText is a text, such as a goal, of which a brief has only a part. The brief names a file with all of it,
// and the caller must write that file.
type LongText struct {
	// About says what the text is, to the agent.
	About string
	Text  string
	// Path is made from the text, so a conversation finds the file in the same place in each turn.
	Path string
}

// in returns the text with its path in dir.
func (t LongText) in(dir string) LongText {
	t.Path = filepath.Join(dir, fmt.Sprintf("%.6x.txt", sha256.Sum256([]byte(t.Text))))
	return t
}

// maxLine is the longest line, in bytes, that the file-reading tools of all agents show in full.
const maxLine = 1900

// WrappedPath names a second file, in which long lines are wrapped. It returns "" if the text has no long line.
func (t LongText) WrappedPath() string {
	for line := range strings.Lines(t.Text) {
		if len(line) > maxLine {
			return strings.TrimSuffix(t.Path, ".txt") + "-wrapped.txt"
		}
	}
	return ""
}

// Files returns the content of the text's files, by path. It masks secrets before it wraps lines, because a
// line break could hide a secret from mask.
func (t LongText) Files(mask func(string) string) map[string]string {
	text := mask(t.Text)
	files := map[string]string{t.Path: text}
	if path := t.WrappedPath(); path != "" {
		files[path] = wrap(text)
	}
	return files
}

// wrap breaks each line that is longer than maxLine, after a space if there is one, and otherwise between characters.
func wrap(text string) string {
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		for len(line) > maxLine {
			end := strings.LastIndexByte(line[:maxLine], ' ') + 1
			if end < maxLine/2 {
				end = maxLine - 1
				for !utf8.RuneStart(line[end]) {
					end--
				}
			}
			wrapped.WriteString(line[:end] + "\n")
			line = line[end:]
		}
		wrapped.WriteString(line)
	}
	return wrapped.String()
}

// goals returns the texts that say what a run and its task are for. The task may be nil.
func goals(s *run.State, t *run.Task) []LongText {
	if t == nil {
		return []LongText{{About: "The goal", Text: s.Goal}}
	}
	texts := []LongText{{About: "The task's goal", Text: t.Goal}, {About: "The task's background", Text: t.Background}}
	if hasOwnGoal(s) {
		texts = append(texts, LongText{About: "The goal of the whole run", Text: s.Goal})
	}
	return texts
}

// cutIn returns the texts that a prompt does not have in full, each with its path in dir.
func cutIn(prompt, dir string, texts []LongText) (cut []LongText) {
	for _, t := range texts {
		if t.Text = strings.ToValidUTF8(t.Text, "\uFFFD"); !strings.Contains(prompt, strings.TrimSpace(t.Text)) {
			cut = append(cut, t.in(dir))
		}
	}
	return cut
}

// withLongTexts returns a brief that names a file for each of the texts that it cuts. write composes the brief,
// and names the files that it is given. Their names take room, so the next brief may cut a further text.
func withLongTexts(dir string, texts []LongText, write func(named []LongText) Brief) Brief {
	// No brief has room for more than maxText bytes of one text.
	named := slices.DeleteFunc(cutIn("", dir, texts), func(t LongText) bool { return len(t.Text) <= maxText })
	for {
		b := write(named)
		cut := cutIn(b.Prompt, dir, texts)
		if len(cut) <= len(named) {
			b.LongTexts = named
			return b
		}
		named = cut
	}
}
