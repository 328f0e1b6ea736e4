package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/proc/scratch"
)

// Merged is the outcome of [Repo.Apply].
type Merged struct {
	// Commit is a scratch commit. Its parent is the commit that the change was applied to.
	Commit    change.Commit
	Conflicts []Conflict
	// KeptBoth are the files in which [Repo.ApplyKeepingBoth] settled the conflicts.
	KeptBoth []string
}

// Conflict is a path that two changes disagree about.
type Conflict struct {
	Path string
	// Marked is set if the file has conflict markers. Otherwise the file has one side's version, as with a
	// binary file, or a file that one side deleted and the other edited.
	Marked  bool
	Message string
}

var ourMarker = regexp.MustCompile(`(?m)^(<+ landed|>+ yours)-0-g[0-9a-f]+`)

// HasMarker reports whether text has a conflict marker from [Repo.Apply], of any length that the attributes
// may set.
func HasMarker(text []byte) bool {
	return bytes.Contains(text, []byte("-0-g")) && ourMarker.Match(text)
}

// Apply applies a change to the commit onto. It is a three-way merge whose base is c.Before, whatever the
// history is. To revert a change, swap its Before and After.
//
// In conflict markers, the label of onto's side begins with "landed", and the label of the change's side
// with "yours".
func (r *Repo) Apply(ctx context.Context, onto change.Commit, c change.Change) (Merged, error) {
	return r.apply(ctx, onto, c, func(*treeMerge) (map[string]string, error) { return nil, nil })
}

// ApplyKeepingBoth is [Repo.Apply], but a file has no conflict if both sides only insert lines at the same places, and
// the file is a changelog, or is shared, or the lines are imports. Such a file gets the lines of both sides.
func (r *Repo) ApplyKeepingBoth(ctx context.Context, onto change.Commit, c change.Change, shared glob.Set) (Merged, error) {
	return r.apply(ctx, onto, c, func(m *treeMerge) (map[string]string, error) { return m.keepBoth(ctx, shared) })
}

// apply calls settle for the texts that replace conflicted files, by path.
func (r *Repo) apply(ctx context.Context, onto change.Commit, c change.Change, settle func(*treeMerge) (map[string]string, error)) (merged Merged, err error) {
	defer func() {
		if err != nil {
			merged, err = Merged{}, fmt.Errorf("apply %s..%s to %s: %w", c.Before.Short(), c.After.Short(), onto.Short(), err)
		}
	}()
	m := &treeMerge{tree: treeOf(c.After)}
	if onto != c.Before {
		if m, err = r.merge(ctx, onto, c); err != nil {
			return merged, err
		}
		defer m.folder.Remove()
	}
	if merged.Commit, err = r.git.scratchCommit(ctx, m.tree, onto, "Apply a change"); err != nil {
		return merged, err
	}
	texts, err := settle(m)
	if merged.Conflicts = m.conflicts; err != nil || len(texts) == 0 {
		return merged, err
	}
	merged.KeptBoth = slices.Sorted(maps.Keys(texts))
	merged.Conflicts = slices.DeleteFunc(m.conflicts, func(c Conflict) bool { return slices.Contains(merged.KeptBoth, c.Path) })
	merged.Commit, err = r.Rewrite(ctx, merged.Commit, texts)
	return merged, err
}

// treeMerge is a merge that git has made.
type treeMerge struct {
	repo *Repo
	// git runs in folder, which has the attributes that apply to the merge.
	git    command
	folder scratch.Folder

	tree      string
	conflicts []Conflict
	sides     map[string]sides
	// notOnlyContent has the paths with a conflict that is not about their lines, such as two different renames.
	notOnlyContent map[string]bool
}

// merge merges a change with onto. The caller removes the result's folder.
func (r *Repo) merge(ctx context.Context, onto change.Commit, c change.Change) (*treeMerge, error) {
	git, folder, err := r.withoutCheckout()
	if err != nil {
		return nil, err
	}
	m := &treeMerge{repo: r, git: git, folder: folder, sides: map[string]sides{}, notOnlyContent: map[string]bool{}}
	if err := m.run(ctx, onto, c); err != nil {
		folder.Remove()
		return nil, err
	}
	return m, nil
}

func (m *treeMerge) run(ctx context.Context, onto change.Commit, c change.Change) error {
	r, git := m.repo, m.git
	landed, err := r.mergeSide(ctx, "landed", onto, c.Before)
	if err != nil {
		return err
	}
	yours, err := r.mergeSide(ctx, "yours", c.After, c.Before)
	if err != nil {
		return err
	}
	if err := r.writeAttributes(ctx, m.folder.Path, onto, c); err != nil {
		return err
	}
	git.timeout = mergeDriverTimeout
	git = git.writingToBackup().set("merge.conflictStyle=merge", "merge.renames=true", "merge.directoryRenames=conflict", "merge.renormalize=false")
	out, err := git.list(ctx, "merge-tree", "--write-tree", "-z", landed, yours)
	if len(out) > 0 { // Skip the output of merge drivers, which comes first.
		m.tree = out[0][strings.LastIndexByte(out[0], '\n')+1:]
	}
	if !answeredNo(err) || len(out) == 0 {
		return err
	}
	if m.parseConflicts(out[1:]); len(m.conflicts) == 0 {
		return err
	}
	plain := strings.NewReplacer("~"+landed, "~"+landed, "~"+yours, "~"+yours, landed, "the landed code", yours, "your change")
	for i, conflict := range m.conflicts {
		content, err := r.readFile(ctx, change.Commit(m.tree), conflict.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		m.conflicts[i].Marked = bytes.Contains(content, []byte("< "+landed))
		m.conflicts[i].Message = plain.Replace(conflict.Message)
	}
	return nil
}

// mergeDriverTimeout limits a merge, which may run merge drivers from the user's settings.
const mergeDriverTimeout = 10 * time.Minute

// writeAttributes copies into dir those .gitattributes files of onto that apply to a change's paths. Git
// reads them from the folder in which it merges, and merge drivers run there too.
func (r *Repo) writeAttributes(ctx context.Context, dir string, onto change.Commit, c change.Change) error {
	changed, err := r.Changed(ctx, c)
	if err != nil {
		return err
	}
	var names, ids []string
	seen := map[string]bool{}
	for _, file := range changed {
		for folder := path.Dir(file); !seen[folder] && filepath.IsLocal(folder) && !strings.Contains(folder, "\n"); folder = path.Dir(folder) {
			name := path.Join(folder, ".gitattributes")
			seen[folder], names, ids = true, append(names, name), append(ids, string(onto)+":"+name)
		}
	}
	files := map[string]string{}
	err = r.ReadBlobs(ctx, ids, 1<<20, func(i int, b Blob) {
		if !b.Missing {
			files[names[i]] = string(b.Content)
		}
	})
	return cmp.Or(err, writeFiles(dir, files))
}

// mergeSide makes a child of base with the files of c, because git 2.39 has no other way to set the base of
// a merge. Git labels conflicts with the names that it was given. So mergeSide returns a name in the form of
// `git describe`, which can begin with the label.
func (r *Repo) mergeSide(ctx context.Context, label string, c, base change.Commit) (string, error) {
	// With a fixed date, repeating a merge gives the same labels and so the same tree.
	const date = "@1000000000 +0000"
	id, err := r.git.env("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).withIdentity(symphonyIdentity, symphonyIdentity).commitTree(ctx, treeOf(c), base, label, "--no-gpg-sign")
	return fmt.Sprintf("%s-0-g%.16s", label, id), err
}

// parseConflicts reads what merge-tree prints after the tree: the entries of the conflicted
// paths, an empty item, then notes, each a count, that many paths, a kind and a
// message.
func (m *treeMerge) parseConflicts(items []string) {
	for ; len(items) > 0 && items[0] != ""; items = items[1:] {
		fields, path, _ := strings.Cut(items[0], "\t")
		s, seen := m.sides[path]
		if !seen {
			m.conflicts = append(m.conflicts, Conflict{Path: path})
		}
		e, stage := Entry{Path: path}, 0
		if _, err := fmt.Sscan(fields, &e.Mode, &e.ID, &stage); err == nil && stage >= 1 && stage <= len(s) {
			s[stage-1] = e
		}
		m.sides[path] = s
	}
	for items = items[min(1, len(items)):]; len(items) > 0; {
		n, err := strconv.Atoi(items[0])
		if err != nil || n < 1 || len(items) < n+3 {
			break // The rest is advice about submodules.
		}
		paths, kind, message := items[1:1+n], items[1+n], strings.TrimSpace(items[2+n])
		items = items[n+3:]
		if !strings.HasPrefix(kind, "CONFLICT") {
			continue
		}
		attached := false
		for i, c := range m.conflicts {
			if slices.Contains(paths, c.Path) {
				m.conflicts[i].Message, attached = strings.TrimSpace(c.Message+"\n"+message), true
				m.notOnlyContent[c.Path] = m.notOnlyContent[c.Path] || kind != "CONFLICT (contents)"
			}
		}
		// Some conflicts, such as a folder renamed in two ways, do not belong to a single file.
		if !attached {
			m.conflicts = append(m.conflicts, Conflict{Path: paths[0], Message: message})
		}
	}
}

// ContainsChange reports whether c already includes a change, so that applying the change to c would do
// nothing.
func (r *Repo) ContainsChange(ctx context.Context, c change.Commit, patch change.Change) (bool, error) {
	m, err := r.merge(ctx, c, patch)
	if err != nil {
		return false, err
	}
	if m.folder.Remove(); len(m.conflicts) > 0 {
		return false, nil
	}
	own, err := r.objectID(ctx, treeOf(c))
	return own == m.tree, err
}
