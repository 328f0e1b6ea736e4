// Package review prepares a change for a person to read: its files, its findings on their lines, and the
// highlighted diff of each file.
package review

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

// Reader reads the changes of one run.
type Reader struct {
	Repo    *git.Repo
	Checker *check.Checker
	// LearnSecrets makes Checker mask the secrets that a change may hold.
	LearnSecrets func(context.Context, change.Change) error
	// Fetch gets the commits that another machine made. A commit that was never published is no error.
	Fetch func(context.Context, ...change.Commit) error
	Cache *Cache
}

// Change is the work of a run or of a task, without its lines.
type Change struct {
	Before   change.Commit `json:"before,omitempty" jsonschema:"Both commits are absent if no file has changed."`
	After    change.Commit `json:"after,omitempty"`
	Landed   bool          `json:"landed" jsonschema:"True if this is the commit in which the task landed."`
	With     []plan.ID     `json:"with" jsonschema:"The other tasks in the commit that landed."`
	Ahead    []plan.ID     `json:"ahead" jsonschema:"The unlanded tasks whose work it builds on. Their files are not in this change."`
	Files    []File        `json:"files" jsonschema:"All of them."`
	Findings []Finding     `json:"findings"`
}

// File is one file of a change.
type File struct {
	Path      string    `json:"path" jsonschema:"A byte that is not UTF-8 is written as \\xNN."`
	OldPath   string    `json:"oldPath,omitempty"`
	Status    string    `json:"status" jsonschema:"added, modified, deleted or renamed."`
	Added     int       `json:"added"`
	Removed   int       `json:"removed"`
	Binary    bool      `json:"binary,omitempty"`
	Mode      string    `json:"mode,omitempty" jsonschema:"Such as: now executable, symbolic link, submodule."`
	Generated bool      `json:"generated,omitempty" jsonschema:"True if the path is that of a lockfile, or of generated or vendored code."`
	Version   string    `json:"version" jsonschema:"It changes when the file's diff does."`
	Tasks     []plan.ID `json:"tasks,omitempty" jsonschema:"The tasks that changed it, in the change of a run or of a group."`
}

// Finding is what a reviewer or a built-in check holds against a change.
type Finding struct {
	Severity run.Severity `json:"severity"`
	File     string       `json:"file,omitempty" jsonschema:"It need not be one of the changed files."`
	Line     int          `json:"line,omitempty" jsonschema:"A line of the file at after. It is absent if the line has changed since the finding was made."`
	Message  string       `json:"message"`
	Role     string       `json:"role,omitempty" jsonschema:"It is absent for a built-in check."`
	Task     plan.ID      `json:"task,omitempty" jsonschema:"It is absent for the final review."`

	// madeOn is the commit of which Line is a line, until the finding is placed.
	madeOn change.Commit
}

// NotFoundError says that a commit, a file or a line does not exist.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

func notFound(format string, args ...any) error { return NotFoundError(fmt.Sprintf(format, args...)) }

// Change lists the files and findings of some work. It starts no process if it was asked the same recently.
func (r Reader) Change(ctx context.Context, work change.Change, s Subject) (Change, error) {
	files, err := r.files(ctx, work)
	if err != nil {
		return Change{}, err
	}
	c := Change{Landed: s.landed, With: append([]plan.ID{}, s.with...), Ahead: append([]plan.ID{}, s.ahead...), Files: make([]File, len(files))}
	if len(files) > 0 {
		c.Before, c.After = work.Before, work.After
	}
	for i, f := range files {
		c.Files[i] = s.describe(f)
	}
	c.Findings, err = r.place(ctx, s.findings, work.After, files)
	return c, err
}

func (r Reader) files(ctx context.Context, c change.Change) ([]git.ChangedFile, error) {
	if c.Before == c.After {
		return nil, nil
	}
	return r.Cache.files.get(c, maxChanges, func() ([]git.ChangedFile, error) {
		if err := r.Fetch(ctx, c.Before, c.After); err != nil {
			return nil, err
		}
		files, err := r.Repo.ChangedFiles(ctx, c)
		if err != nil {
			if has, failed := r.Repo.HasCommits(ctx, []string{string(c.Before), string(c.After)}); failed == nil && len(has) < 2 {
				return nil, notFound("the repository lacks the commit %s or %s: load the change again", c.Before.Short(), c.After.Short())
			}
		}
		return files, err
	})
}

func (s Subject) describe(f git.ChangedFile) File {
	file := File{
		Path: shownPath(f.Path), Status: "modified", Added: f.Added, Removed: f.Removed, Binary: f.Binary, Mode: describeMode(f.Old.Kind, f.New.Kind),
		Generated: check.MadeByTools(f.Path) || s.regenerated.Match(f.Path),
		Version:   fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, f.OldPath, f.Old, f.New))),
		Tasks:     s.authors[f.Path],
	}
	switch {
	case f.Old.ID == "":
		file.Status = "added"
	case f.New.ID == "":
		file.Status = "deleted"
	case f.OldPath != f.Path:
		file.Status, file.OldPath = "renamed", shownPath(f.OldPath)
		file.Tasks = addNew(slices.Clone(s.authors[f.OldPath]), file.Tasks...)
	}
	return file
}

var kindNames = map[git.FileKind]string{git.ExecutableFile: "executable", git.SymbolicLink: "symbolic link", git.Submodule: "submodule"}

// describeMode says what is unusual about a file's kind, or how the kind has changed.
func describeMode(was, is git.FileKind) string {
	switch {
	case is == "":
		return kindNames[was]
	case was == "" || was == is:
		return kindNames[is]
	case is == git.ExecutableFile && was == git.RegularFile:
		return "now executable"
	case was == git.ExecutableFile && is == git.RegularFile:
		return "no longer executable"
	case is == git.RegularFile:
		return "no longer a " + kindNames[was]
	case is == git.ExecutableFile:
		return "now executable, and no longer a " + kindNames[was]
	}
	return "now a " + kindNames[is]
}

// shownPath escapes the bytes that JSON cannot carry, so that two such paths stay distinct. A path with a backslash
// before an x is escaped too, because it could otherwise pose as another file.
func shownPath(path string) string {
	if utf8.ValidString(path) && !strings.Contains(path, `\x`) {
		return path
	}
	var shown strings.Builder
	for path != "" {
		r, size := utf8.DecodeRuneInString(path)
		if r == '\\' || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&shown, `\x%02x`, path[0])
		} else {
			shown.WriteRune(r)
		}
		path = path[size:]
	}
	return shown.String()
}
