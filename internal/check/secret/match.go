package secret

import (
	"cmp"
	"math"
	"slices"
	"strings"

	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// This file applies one gitleaks rule to a text. gitleaks' own detect package
// is not used, because it imports some ninety packages for archives and
// reports. The results must equal those of gitleaks, oddities included, since
// repositories write their .gitleaks.toml for that program.

// A match is a piece of text that a rule's regex matched. Each field is a
// target that an allowlist can test.
type match struct {
	text, secret, lines string
}

// applyRule returns the secrets that a rule finds in text, which must end with
// a line break. Lines count from the start of text. A rule without a regex
// matches by the file's name alone.
func applyRule(r gitleaks.Rule, file, text string) (found []Secret) {
	// Only an allowlist that exempts the whole file allows the empty match.
	if r.Path != nil && !r.Path.MatchString(file) || allowed(r.Allowlists, file, match{}) {
		return nil
	}
	if r.Regex == nil {
		if r.Path == nil {
			return nil
		}
		return []Secret{{Rule: r.RuleID}}
	}
	line, counted := 0, 0
	for _, span := range r.Regex.FindAllStringIndex(text, -1) {
		start := span[0]
		m := match{text: strings.Trim(text[start:span[1]], "\n")}
		var ok bool
		if m.secret, ok = secretIn(r, m.text); !ok || r.Entropy != 0 && entropy(m.secret) <= r.Entropy {
			continue
		}
		if m.lines = linesAround(text, start, start+len(m.text)); allowed(r.Allowlists, file, m) {
			continue
		}
		// A match that begins with a line break belongs to the next line.
		afterFirst := min(start+1, len(text))
		line, counted = line+strings.Count(text[counted:afterFirst], "\n"), afterFirst
		before, _, _ := strings.Cut(m.text, m.secret)
		found = append(found, Secret{r.RuleID, line + strings.Count(before, "\n"), m.secret})
	}
	return found
}

// secretIn returns the secret within a match: the group that the rule names,
// or else the first group that is not empty, or else the whole match. ok is
// false if the rule names a group that its regex lacks.
func secretIn(r gitleaks.Rule, matched string) (secret string, ok bool) {
	// Like gitleaks, match again without the surrounding text and line breaks.
	groups := r.Regex.FindStringSubmatch(matched)
	switch {
	case len(groups) < 2:
		return matched, true
	case r.SecretGroup >= len(groups):
		return "", false
	case r.SecretGroup > 0:
		return groups[r.SecretGroup], true
	}
	return cmp.Or(cmp.Or(groups[1:]...), matched), true
}

// linesAround returns the whole lines that text[start:end] lies on. As in
// gitleaks, they include the line break before them, and an empty match after
// the last line gets all of the text.
func linesAround(text string, start, end int) string {
	if start >= len(text)-1 {
		return text[:start]
	}
	end = max(end, start+1)
	return text[max(0, strings.LastIndexByte(text[:start+1], '\n')) : end+strings.IndexByte(text[end:], '\n')]
}

// allowed reports whether any of the allowlists exempts a match in a file.
func allowed(lists []*gitleaks.Allowlist, file string, m match) bool {
	return slices.ContainsFunc(lists, func(a *gitleaks.Allowlist) bool {
		target := m.secret
		switch a.RegexTarget {
		case "match":
			target = m.text
		case "line":
			target = m.lines
		}
		byPath, byRegex := a.PathAllowed(file), a.RegexAllowed(target)
		byStopWord, _ := a.ContainsStopWord(m.secret)
		if a.MatchCondition == gitleaks.AllowlistMatchOr {
			return byPath || byRegex || byStopWord
		}
		// The text belongs to no commit, so a condition on commits never holds.
		return len(a.Commits) == 0 && (byPath || len(a.Paths) == 0) && (byRegex || len(a.Regexes) == 0) && (byStopWord || len(a.StopWords) == 0)
	})
}

// entropy returns the Shannon entropy of a text, in bits. As in gitleaks, a
// character's frequency is its count over the text's length in bytes.
func entropy(text string) (bits float64) {
	chars := []rune(text)
	slices.Sort(chars)
	share := 1 / float64(len(text))
	for len(chars) > 0 {
		count, _ := slices.BinarySearch(chars, chars[0]+1)
		frequency := float64(count) * share
		bits -= frequency * math.Log2(frequency)
		chars = chars[count:]
	}
	return bits
}
