package check

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/check/secret"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

// These count as they were before the change, so that it cannot excuse itself.
const (
	gitleaksRules  = ".gitleaks.toml"
	gitleaksIgnore = ".gitleaksignore"
)

type leak struct {
	secret.Secret
	file    string
	number  int
	allowed bool // by a gitleaks:allow comment
}

func (e *exam) secrets() {
	leaks := e.leaks(secret.Builtin())
	// Looking in the checkout spares a clean diff a call to git.
	if _, err := os.Stat(filepath.Join(e.Repo.Root, gitleaksRules)); err != nil && len(leaks) == 0 {
		return
	}
	e.before.load(gitleaksRules, gitleaksIgnore)
	if own := e.before.text(gitleaksRules); own != "" {
		if scanner, err := e.scannerFor(own); err != nil {
			e.report(notRun(config.CheckSecret, gitleaksRules, fmt.Errorf("only the built-in rules were used: %w", err)))
		} else {
			leaks = e.leaks(scanner)
		}
	}
	ignored := strings.Fields(e.before.text(gitleaksIgnore))
	var last leak
	for _, l := range leaks {
		if slices.Contains(ignored, fmt.Sprintf("%s:%s:%d", l.file, l.Rule, l.number)) {
			last = l
			continue
		}
		f := Finding{
			Check: config.CheckSecret, File: l.file, Line: l.number,
			Message: fmt.Sprintf("a secret is added (%s)", l.Rule),
			Remedy:  "Take it out and read it from the environment; in a test, use a value that is plainly not real",
		}
		if l.allowed {
			e.excuse(&f, "gitleaks:allow")
		}
		if e.standingWaiver(f) == "" {
			e.masker.Remember(l.Text)
		}
		if l.file != last.file || l.number != last.number {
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
	scanner, err := secret.With(rules)
	if err == nil {
		c.scanners.Clear()
		c.scanners.Store(rules, scanner)
	}
	return scanner, err
}

// leaks returns the secrets in added lines that were not merely moved there.
func (e *exam) leaks(scanner *secret.Scanner) (leaks []leak) {
	removed := sync.OnceValue(func() string {
		var all strings.Builder
		for _, f := range e.Diff.Files {
			all.WriteString(join(f.Removed) + "\n")
		}
		return all.String()
	})
	for _, f := range e.files(func(f git.FileDiff) bool { return f.Status != git.Deleted }) {
		if f.Binary {
			for _, s := range scanner.Find(f.Path, "") {
				leaks = append(leaks, leak{Secret: s, file: f.Path})
			}
		}
		for lines := range passages(f.Added) {
			for _, s := range scanner.Find(f.Path, join(lines)) {
				if s.Text == "" || !strings.Contains(removed(), s.Text) {
					l := lines[min(s.Line, len(lines)-1)]
					leaks = append(leaks, leak{s, f.Path, l.Number, strings.Contains(l.Text, "gitleaks:allow")})
				}
			}
		}
	}
	return leaks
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
