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

// File holds the findings on one file or, without a path, those on none.
type File struct {
	Path     string    `json:"file"`
	Findings []Finding `json:"findings"`
}

// Finding is one remark on a file, however often it was made.
type Finding struct {
	Message string `json:"message"`
	// Lines are those of the latest review that made it, since lines move.
	Lines   []int    `json:"lines,omitempty"`
	Sources []Source `json:"sources"`
}

// Source is who made a remark, and when last. The final review has no task.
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

// MinorFindings returns the minor findings in a log. The only error is the log's.
func MinorFindings(id run.ID, log Log) (remarks []MinorFinding, err error) {
	for e, err := range log {
		if err != nil {
			return nil, err
		}
		review, _ := e.Body.(run.Reviewed)
		for _, f := range review.Findings {
			if f.Severity == run.Minor {
				remarks = append(remarks, MinorFinding{f, Source{id, e.Task, review.Role, e.Time}})
			}
		}
	}
	return remarks, nil
}

// NewDigest returns the digest of the remarks made since a time. Two on one file
// are the same if they differ only in line, case, spacing or a full stop.
func NewDigest(remarks []MinorFinding, since time.Time) Digest {
	remarks = slices.DeleteFunc(slices.Clone(remarks), func(r MinorFinding) bool { return r.Time.Before(since) })
	slices.SortStableFunc(remarks, func(a, b MinorFinding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Time.Compare(b.Time), cmp.Compare(a.Line, b.Line))
	})
	d := Digest{Since: since, Files: []File{}}
	var places map[string]int // of each message among its file's findings
	for _, r := range remarks {
		if len(d.Files) == 0 || d.Files[len(d.Files)-1].Path != r.File {
			d.Files, places = append(d.Files, File{Path: r.File}), map[string]int{}
		}
		file := &d.Files[len(d.Files)-1]
		gist := strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(r.Message), " ")), ".。")
		if _, made := places[gist]; !made {
			places[gist], file.Findings = len(file.Findings), append(file.Findings, Finding{Message: r.Message})
		}
		file.Findings[places[gist]].add(r)
	}
	return d
}

// add takes remarks in the order of their times.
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
