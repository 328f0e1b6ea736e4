package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Digest is the minor findings of a period, by file.
type Digest struct {
	Since time.Time `json:"since"`
	Files []File    `json:"files"`
}

// File holds the findings on one file. With an empty path, it holds the findings that name no file.
type File struct {
	Path     string    `json:"file"`
	Findings []Finding `json:"findings"`
}

// Finding is one message about a file, however many reviews gave it.
type Finding struct {
	Message string `json:"message"`
	// Lines are those of the latest review that gave the finding, because lines move.
	Lines   []int    `json:"lines,omitempty"`
	Sources []Source `json:"sources"`
}

// Source is a review that gave a finding, and the last time that it did. The final review has no task.
type Source struct {
	Run  run.ID    `json:"run"`
	Task plan.ID   `json:"task,omitempty"`
	Role string    `json:"role"`
	Time time.Time `json:"time"`
}

// MinorFinding is a minor finding as one review gave it.
type MinorFinding struct {
	run.Finding
	Source
}

// MinorFindings returns the minor findings in a log. It fails only if the log yields an error.
func MinorFindings(id run.ID, log Log) (findings []MinorFinding, err error) {
	for e, err := range log {
		if err != nil {
			return nil, err
		}
		review, _ := e.Body.(run.Reviewed)
		for _, f := range review.Findings {
			if f.Severity == run.Minor {
				findings = append(findings, MinorFinding{f, Source{id, e.Task, review.Role, e.Time}})
			}
		}
	}
	return findings, nil
}

// NewDigest returns the digest of the findings that were given since a time. Two findings on one file are
// merged if they differ only in line, case, spacing or a final full stop.
func NewDigest(findings []MinorFinding, since time.Time) Digest {
	findings = slices.DeleteFunc(slices.Clone(findings), func(r MinorFinding) bool { return r.Time.Before(since) })
	slices.SortStableFunc(findings, func(a, b MinorFinding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Time.Compare(b.Time), cmp.Compare(a.Line, b.Line))
	})
	d := Digest{Since: since, Files: []File{}}
	var places map[string]int // of each message among its file's findings
	for _, r := range findings {
		if len(d.Files) == 0 || d.Files[len(d.Files)-1].Path != r.File {
			d.Files, places = append(d.Files, File{Path: r.File}), map[string]int{}
		}
		file := &d.Files[len(d.Files)-1]
		normalized := strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(r.Message), " ")), ".。")
		if _, made := places[normalized]; !made {
			places[normalized], file.Findings = len(file.Findings), append(file.Findings, Finding{Message: r.Message})
		}
		file.Findings[places[normalized]].add(r)
	}
	return d
}

// add merges in one more occurrence of the finding. Call it in the order of time.
func (f *Finding) add(r MinorFinding) {
	if n := len(f.Sources); n > 0 && r.Time.After(f.Sources[n-1].Time) {
		f.Lines = nil
	}
	if r.Line > 0 && !slices.Contains(f.Lines, r.Line) {
		f.Lines = append(f.Lines, r.Line)
	}
	same := func(s Source) bool { return s.Run == r.Run && s.Task == r.Task && s.Role == r.Role }
	f.Sources = append(slices.DeleteFunc(f.Sources, same), r.Source)
}
