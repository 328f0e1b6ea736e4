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

// These files are read from [Input.Base], so that a change cannot exempt itself.
const (
	gitleaksRules  = ".gitleaks.toml"
	gitleaksIgnore = ".gitleaksignore"
)

// seenBefore is the rule name for a secret that is known because a rule found it elsewhere.
const seenBefore = "seen before"

// A leak is a secret in a change.
type leak struct {
	// rule is the rule that found the secret. name is the variable whose value the secret is. One of them is
	// set.
	rule, name string
	// text is empty if the rule matched the file's name alone.
	text string
	// file is empty for a secret in [Input.Text]. line is 0 for a secret in a file's name or in binary data.
	file    string
	line    int
	allowed bool // the line has a gitleaks:allow comment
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

func (insp *inspection) secrets() {
	leaks := insp.leaks(secret.Builtin())
	// Look for the rules in the checkout first, which saves a call to git for a clean diff.
	if _, err := os.Stat(filepath.Join(insp.Repo.Root, gitleaksRules)); err != nil && len(leaks) == 0 {
		return
	}
	base := &side{inspection: insp, commit: cmp.Or(insp.Base, insp.Change.Before), blobs: map[string]git.Blob{}}
	base.load(gitleaksRules, gitleaksIgnore)
	if own := base.text(gitleaksRules); own != "" {
		if scanner, err := insp.scannerFor(own); err != nil {
			insp.report(notRun(config.CheckSecret, gitleaksRules, fmt.Errorf("only the built-in rules were used: %w", err)))
		} else {
			leaks = insp.leaks(scanner)
		}
	}
	ignored, old := strings.Fields(base.text(gitleaksIgnore)), insp.oldSecrets()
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
			insp.applyWaiverComment(&f, "gitleaks:allow")
		}
		if insp.settingsWaiver(f) == "" {
			insp.masker.Remember(secret.Known{Text: l.text})
			insp.leaked = append(insp.leaked, l)
		}
		if i == 0 || l.file != last.file || l.line != last.line || l.line == 0 {
			insp.report(f)
		}
		last = l
	}
}

// scannerFor returns the scanner for a repository's rules. It caches the last scanner, since the rules
// seldom change.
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

// leaks returns the secrets in everything that the change adds: file names, lines, binary data and
// [Input.Text].
func (insp *inspection) leaks(scanner *secret.Scanner) (leaks []leak) {
	if insp.Text != "" {
		leaks = insp.find(scanner, "", []byte(insp.Text), insp.Text, nil)
	}
	for _, f := range insp.Diff.Files {
		if f.Status == git.Added {
			for _, l := range insp.find(scanner, "", []byte(f.Path), f.Path, nil) {
				l.file = f.Path
				leaks = append(leaks, l)
			}
		}
		for lines := range consecutive(f.Added) {
			text := join(lines)
			leaks = append(leaks, insp.find(scanner, f.Path, []byte(text), strings.ReplaceAll(text, "\x00", ""), lines)...)
		}
	}
	insp.after.readWholeFiles(func(file string, data []byte) {
		leaks = append(leaks, insp.find(scanner, file, data, secret.PrintableText(data), nil)...)
	})
	// If a rule also finds a secret that was seen before, keep only the rule's finding, so that the
	// repository's exceptions to that rule apply.
	byRule := map[[2]string]bool{}
	for _, l := range leaks {
		if l.name == "" && l.rule != seenBefore {
			byRule[[2]string{l.file, l.text}] = true
		}
	}
	return slices.DeleteFunc(leaks, func(l leak) bool {
		return l.rule == seenBefore && (insp.Trusted || byRule[[2]string{l.file, l.text}])
	})
}

// find searches data for known secrets, and searches text, the readable form of data, with the rules. lines,
// if set, are the lines that text was made from.
func (insp *inspection) find(scanner *secret.Scanner, file string, data []byte, text string, lines []git.Line) (leaks []leak) {
	add := func(l leak, index int) {
		if l.file = file; lines != nil {
			line := lines[min(index, len(lines)-1)]
			l.line, l.allowed = line.Number, strings.Contains(line.Text, "gitleaks:allow")
		}
		leaks = append(leaks, l)
	}
	var learned []secret.Occurrence
	for _, s := range insp.masker.Search(data) {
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

// oldSecrets returns a function that reports whether the repository already contains a secret. Repeating
// such a secret discloses nothing.
func (insp *inspection) oldSecrets() func(text string) bool {
	commits := slices.Compact(slices.DeleteFunc(append([]change.Commit{insp.Change.Before, insp.Base}, insp.Public...), func(c change.Commit) bool { return c == "" }))
	// What the change removes may hold a secret in another encoding, which git's search does not find.
	removed := sync.OnceValue(func() string {
		var all strings.Builder
		note := func(data []byte, text string) {
			all.WriteString(text + "\n")
			for _, s := range insp.masker.Search(data) {
				all.WriteString(s.Text + "\n")
			}
		}
		for _, f := range insp.Diff.Files {
			text := f.Path + "\n" + join(f.Removed)
			if f.Status != git.Added {
				note([]byte(text), text)
			}
		}
		insp.before.readWholeFiles(func(_ string, data []byte) {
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
				old, err = insp.Repo.ContainsText(insp.ctx, text, commits...)
			}
			insp.fail(err)
			answers[text] = old
		}
		return old
	}
}

// consecutive yields each run of lines with consecutive numbers.
func consecutive(lines []git.Line) iter.Seq[[]git.Line] {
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
