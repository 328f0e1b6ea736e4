package check

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// These count as they are in [Input.Base], so that a change cannot excuse itself.
const (
	gitleaksRules  = ".gitleaks.toml"
	gitleaksIgnore = ".gitleaksignore"
)

// seenBefore is the rule of a secret that a rule has found in another place.
const seenBefore = "seen before"

// A leak is a secret in a change.
type leak struct {
	// Either a rule has found it, or it is the value of the variable that has this name.
	rule, name string
	// text is empty if the file's name alone gives it away.
	text string
	// file is empty for the text that goes with the change. line is 0 in a name and in binary data.
	file    string
	line    int
	allowed bool // by a gitleaks:allow comment
}

func (l leak) finding() Finding {
	f := Finding{
		Check: config.CheckSecret, File: l.file, Line: l.line,
		Message: fmt.Sprintf("a secret is added (%s)", l.rule),
		Remedy:  "Take it out and read it from the environment; in a test, use a value that is plainly not real",
	}
	if l.name != "" {
		f.Message, f.certain = fmt.Sprintf("a secret is added (from %s)", l.name), true
	}
	if l.file == "" {
		f.Message += " in a commit's message or a ref's name"
	}
	return f
}

func (e *exam) secrets() {
	leaks := e.leaks(secret.Builtin())
	// Looking in the checkout spares a clean diff a call to git.
	if _, err := os.Stat(filepath.Join(e.Repo.Root, gitleaksRules)); err != nil && len(leaks) == 0 {
		return
	}
	base := &side{exam: e, commit: cmp.Or(e.Base, e.Change.Before), blobs: map[string]git.Blob{}}
	base.load(gitleaksRules, gitleaksIgnore)
	if own := base.text(gitleaksRules); own != "" {
		if scanner, err := e.scannerFor(own); err != nil {
			e.report(notRun(config.CheckSecret, gitleaksRules, fmt.Errorf("only the built-in rules were used: %w", err)))
		} else {
			leaks = e.leaks(scanner)
		}
	}
	ignored, old := strings.Fields(base.text(gitleaksIgnore)), e.oldSecrets()
	var last leak
	for i, l := range leaks {
		if l.text != "" && old(l.text) {
			continue
		}
		if slices.Contains(ignored, fmt.Sprintf("%s:%s:%d", l.file, l.rule, l.line)) {
			last = l
			continue
		}
		f := l.finding()
		if l.allowed && !f.certain {
			e.excuse(&f, "gitleaks:allow")
		}
		if e.standingWaiver(f) == "" {
			e.masker.Remember(secret.Known{Text: l.text})
			e.leaked = append(e.leaked, l)
		}
		if i == 0 || l.file != last.file || l.line != last.line || l.line == 0 {
			e.report(f)
		}
		last = l
	}
}

// scannerFor keeps the last scanner, since a repository's rules seldom change.
func (c *Checker) scannerFor(rules string) (*secret.Scanner, error) {
	if kept, ok := c.scanners.Load(rules); ok {
		return kept.(*secret.Scanner), nil
	}
	scanner, err := secret.NewScanner(rules)
	if err == nil {
		c.scanners.Clear()
		c.scanners.Store(rules, scanner)
	}
	return scanner, err
}

// leaks returns the secrets in all that the change adds: names, lines, binary data and its own text.
func (e *exam) leaks(scanner *secret.Scanner) (leaks []leak) {
	if e.Text != "" {
		leaks = e.find(scanner, "", []byte(e.Text), e.Text, nil)
	}
	for _, f := range e.Diff.Files {
		if f.Status == git.Added {
			for _, l := range e.find(scanner, "", []byte(f.Path), f.Path, nil) {
				l.file = f.Path
				leaks = append(leaks, l)
			}
		}
		for lines := range passages(f.Added) {
			text := join(lines)
			leaks = append(leaks, e.find(scanner, f.Path, []byte(text), strings.ReplaceAll(text, "\x00", ""), lines)...)
		}
	}
	e.after.readUnlined(func(file string, data []byte) {
		leaks = append(leaks, e.find(scanner, file, data, secret.PrintableText(data), nil)...)
	})
	// Where a rule finds a secret, the repository's exceptions to that rule decide.
	byRule := map[[2]string]bool{}
	for _, l := range leaks {
		if l.name == "" && l.rule != seenBefore {
			byRule[[2]string{l.file, l.text}] = true
		}
	}
	return slices.DeleteFunc(leaks, func(l leak) bool {
		return l.rule == seenBefore && (e.Trusted || byRule[[2]string{l.file, l.text}])
	})
}

// find searches data for known secrets, and its text by the rules. lines, if set, are the text's.
func (e *exam) find(scanner *secret.Scanner, file string, data []byte, text string, lines []git.Line) (leaks []leak) {
	add := func(l leak, index int) {
		if l.file = file; lines != nil {
			line := lines[min(index, len(lines)-1)]
			l.line, l.allowed = line.Number, strings.Contains(line.Text, "gitleaks:allow")
		}
		leaks = append(leaks, l)
	}
	var learned []secret.Occurrence
	for _, s := range e.masker.Search(data) {
		if s.Name == "" {
			learned = append(learned, s)
		} else {
			add(leak{name: s.Name, text: s.Text}, s.Line)
		}
	}
	for _, s := range scanner.Find(file, text) {
		add(leak{rule: s.Rule, text: s.Text}, s.Line)
	}
	for _, s := range learned {
		if !scanner.Exempts(file) {
			add(leak{rule: seenBefore, text: s.Text}, s.Line)
		}
	}
	slices.SortStableFunc(leaks, func(a, b leak) int { return a.line - b.line })
	return leaks
}

// oldSecrets returns a test for a secret that the repository has already, so that to repeat it discloses nothing.
func (e *exam) oldSecrets() func(text string) bool {
	commits := slices.Compact(slices.DeleteFunc(append([]change.Commit{e.Change.Before, e.Base}, e.Public...), func(c change.Commit) bool { return c == "" }))
	// What the change removes may hold a secret in another encoding, which git's search does not find.
	removed := sync.OnceValue(func() string {
		var all strings.Builder
		note := func(data []byte, text string) {
			all.WriteString(text + "\n")
			for _, s := range e.masker.Search(data) {
				all.WriteString(s.Text + "\n")
			}
		}
		for _, f := range e.Diff.Files {
			text := f.Path + "\n" + join(f.Removed)
			if f.Status != git.Added {
				note([]byte(text), text)
			}
		}
		e.before.readUnlined(func(_ string, data []byte) {
			note(data, "")
			for _, s := range secret.Builtin().Find("", secret.PrintableText(data)) {
				note(nil, s.Text)
			}
		})
		return all.String()
	})
	answers := map[string]bool{}
	return func(text string) bool {
		old, asked := answers[text]
		if !asked {
			var err error
			if old = strings.Contains(removed(), text); !old {
				old, err = e.Repo.ContainsText(e.ctx, text, commits...)
			}
			e.fail(err)
			answers[text] = old
		}
		return old
	}
}

// passages yields each run of neighbouring lines.
func passages(lines []git.Line) iter.Seq[[]git.Line] {
	return func(yield func([]git.Line) bool) {
		start := 0
		for i := range lines {
			if i+1 == len(lines) || lines[i+1].Number != lines[i].Number+1 {
				if !yield(lines[start : i+1]) {
					return
				}
				start = i + 1
			}
		}
	}
}

func join(lines []git.Line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.Text
	}
	return strings.Join(texts, "\n")
}
