// Package union settles the one kind of merge conflict that needs no judgement: both sides only insert lines at the
// same place in a changelog, an import list or a shared file. It keeps the lines of both sides, and does no I/O.
package union

import (
	"encoding/json"
	"go/format"
	"path"
	"slices"
	"strings"
)

// Versions are the three texts of a merge. They are whole files, or the parts of a file that are in conflict.
type Versions struct {
	Base, Landed, Yours string
}

// Hunk is a piece of a merged file: the text that merged cleanly, and the conflict that follows it. The conflict
// holds all that each side has in place of the base's lines, including the lines on which the sides agree. The last
// hunk of a file has an empty conflict.
type Hunk struct {
	Clean    string
	Conflict Versions
}

// File is a file in which a merge has conflicts.
type File struct {
	Path string
	// Shared is true if the settings let any task add lines to the file.
	Shared bool
	// Created is true if the base has no such file.
	Created bool
	Versions
}

// MayKeepBoth reports whether [File.KeepBoth] can succeed for some content of the file.
func (f File) MayKeepBoth() bool {
	_, hasImports := languageOf(f.Path)
	return f.Shared || hasImports || IsChangelog(f.Path)
}

const byteOrderMark = "\uFEFF"

// WholeLines returns the versions without a byte order mark, and with an ending on the last line. Otherwise a line
// that is inserted at either end of a file would seem to change the line next to it.
func (v Versions) WholeLines() Versions {
	ending := v.lineEnding()
	whole := func(text string) string {
		if text = strings.TrimPrefix(text, byteOrderMark); lacksEnding(text) {
			text += ending
		}
		return text
	}
	return Versions{whole(v.Base), whole(v.Landed), whole(v.Yours)}
}

func (v Versions) lineEnding() string {
	if strings.Contains(v.Landed, "\r\n") || strings.Contains(v.Yours, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func lacksEnding(text string) bool { return text != "" && !strings.HasSuffix(text, "\n") }

// merged merges a property of the versions: a side that changes the property wins.
func (v Versions) merged(has func(string) bool) bool {
	if has(v.Landed) != has(v.Base) {
		return has(v.Landed)
	}
	return has(v.Yours)
}

// KeepBoth returns the file with the insertions of both sides. The hunks come from a three-way merge of
// [Versions.WholeLines]. It returns false if any one of the conflicts needs judgement.
func (f File) KeepBoth(hunks []Hunk) (string, bool) {
	var text string
	for i, h := range hunks {
		if text += h.Clean; i == len(hunks)-1 {
			break
		}
		if h.Conflict.Base != "" {
			return "", false
		}
		both, ok := f.join(insertion{before: text, landed: h.Conflict.Landed, yours: h.Conflict.Yours, after: hunks[i+1].Clean})
		if !ok {
			return "", false
		}
		text = both
	}
	if f.merged(lacksEnding) {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	}
	if f.merged(func(s string) bool { return strings.HasPrefix(s, byteOrderMark) }) {
		text = byteOrderMark + text
	}
	return f.wellFormed(text)
}

// insertion is a place at which both sides insert lines, with the merged text around it.
type insertion struct {
	before, landed, yours, after string
}

// join returns the text up to the end of an insertion, with the lines of both sides.
func (f File) join(in insertion) (string, bool) {
	if IsChangelog(f.Path) {
		return joinChangelog(in)
	}
	if l, ok := languageOf(f.Path); ok {
		if imports, ok := l.readImports(in); ok {
			return imports.join()
		}
	}
	// Two new files are not a list with two new items. And if one block includes the other, nothing tells whether the
	// repeated lines are meant once or twice.
	includes := func(a, b string) bool { return strings.Contains("\n"+a, "\n"+b) }
	if !f.Shared || f.Created || includes(in.landed, in.yours) || includes(in.yours, in.landed) {
		return "", false
	}
	return in.before + in.landed + in.yours, true
}

// wellFormed returns false if the text has a syntax error that neither side has. If gofmt accepts both sides of a Go
// file, wellFormed formats the text too.
func (f File) wellFormed(text string) (string, bool) {
	switch path.Ext(f.Path) {
	case ".json":
		return text, json.Valid([]byte(text)) || !json.Valid([]byte(f.Landed)) || !json.Valid([]byte(f.Yours))
	case ".go":
		landed, landedErr := format.Source([]byte(f.Landed))
		yours, yoursErr := format.Source([]byte(f.Yours))
		formatted, err := format.Source([]byte(text))
		if err == nil && string(landed) == f.Landed && string(yours) == f.Yours {
			text = string(formatted)
		}
		return text, err == nil || landedErr != nil || yoursErr != nil
	}
	return text, true
}

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// sameWords reports whether two texts differ only in white space.
func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
