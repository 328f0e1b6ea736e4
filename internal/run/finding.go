package run

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/document"
)

// Finding is one comment of a reviewer.
type Finding struct {
	Severity Severity `json:"severity" required:"true"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Message  string   `json:"message" required:"true"`
	// Repeats is the number of the waived finding that this finding repeats, from 1. Its reviewer or the rules set it.
	Repeats int `json:"repeats,omitempty"`
	// DiffersFrom is the number of a waived finding that, according to the reviewer, this finding only resembles.
	DiffersFrom int `json:"differsFrom,omitempty"`
}

// Severity says whether a finding stops the work.
type Severity string

// The severities.
const (
	MustFix Severity = "must-fix"
	Minor   Severity = "minor"
)

func (f Finding) String() string {
	switch {
	case f.File == "":
		return f.Message
	case f.Line == 0:
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

func listFindings(findings []Finding) string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = "- " + f.String()
	}
	return strings.Join(lines, "\n")
}

// DistinctFindings drops the findings that repeat an earlier one, ignoring case and spacing.
func DistinctFindings(findings []Finding) []Finding {
	seen := map[Finding]bool{}
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		f.Message, f.Repeats, f.DiffersFrom = plainMessage(f.Message), 0, 0
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
}

func parseFindings(answer string) ([]Finding, error) {
	parsed, err := document.Answer[struct {
		Findings []Finding `json:"findings" required:"true"`
	}](answer)
	for i := range parsed.Findings {
		f := &parsed.Findings[i]
		f.Severity = Severity(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(string(f.Severity))))
		if f.Severity != MustFix && f.Severity != Minor && err == nil {
			err = fmt.Errorf("a finding's severity is %q: it must be %q or %q", f.Severity, MustFix, Minor)
		}
		if strings.TrimSpace(f.Message) == "" && err == nil {
			err = errors.New("a finding's message is empty: say what goes wrong, and how to fix it")
		}
		f.normalizeLocation()
	}
	return parsed.Findings, err
}

var fileAndLine = regexp.MustCompile(`^(.+?):(\d{1,9})(?:[-:]\d+)*$`)

// normalizeLocation normalizes a finding's file and line. If "a.go:12" were taken as a
// file name, the finding would be dropped.
func (f *Finding) normalizeLocation() {
	f.File = strings.TrimSpace(f.File)
	if m := fileAndLine.FindStringSubmatch(f.File); m != nil {
		line, _ := strconv.Atoi(m[2])
		f.File, f.Line = m[1], cmp.Or(f.Line, line)
	}
	if f.File, f.Line = path.Clean(f.File), max(f.Line, 0); f.File == "." {
		f.File = ""
	}
}

// splitByRelevance separates the findings about a change from those about code that it does not affect. A finding
// with no line is also kept if the task was expected to change its file, since it may be about an omission.
func splitByRelevance(findings []Finding, affected []string, expected func(file string) bool) (kept, dropped []Finding) {
	for _, f := range findings {
		// Reviewers may also write a path with a diff's a/ or b/, as an absolute path, or as only its last parts.
		i := slices.Index(affected, f.File)
		if i < 0 {
			i = slices.IndexFunc(affected, func(file string) bool {
				return f.File == "a/"+file || f.File == "b/"+file || path.IsAbs(f.File) && strings.HasSuffix(f.File, "/"+file) || strings.HasSuffix(file, "/"+f.File)
			})
		}
		switch {
		case i >= 0:
			f.File = affected[i]
			kept = append(kept, f)
		case f.File == "" || f.Line == 0 && expected(f.File):
			kept = append(kept, f)
		default:
			dropped = append(dropped, f)
		}
	}
	return kept, dropped
}
