package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
)

// Merged is the outcome of [Repo.Apply].
type Merged struct {
	// Commit is a scratch commit. Its parent is the commit that the change was applied to.
	Commit    change.Commit
	Conflicts []Conflict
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
	var (
		merged Merged
		err    error
	)
	tree := treeOf(c.After)
	if onto != c.Before {
		tree, merged.Conflicts, err = r.merge(ctx, onto, c)
	}
	if err == nil {
		merged.Commit, err = r.git.scratchCommit(ctx, tree, onto, "Apply a change")
	}
	if err != nil {
		return Merged{}, fmt.Errorf("apply %s..%s to %s: %w", c.Before.Short(), c.After.Short(), onto.Short(), err)
	}
	return merged, nil
}

func (r *Repo) merge(ctx context.Context, onto change.Commit, c change.Change) (tree string, conflicts []Conflict, err error) {
	landed, err := r.mergeSide(ctx, "landed", onto, c.Before)
	if err != nil {
		return "", nil, err
	}
	yours, err := r.mergeSide(ctx, "yours", c.After, c.Before)
	if err != nil {
		return "", nil, err
	}
	git, folder, err := r.withoutCheckout()
	if err != nil {
		return "", nil, err
	}
	defer folder.Remove()
	if err := r.writeAttributes(ctx, folder.Path, onto, c); err != nil {
		return "", nil, err
	}
	git.timeout = mergeDriverTimeout
	git = git.writingToBackup().set("merge.conflictStyle=merge", "merge.renames=true", "merge.directoryRenames=conflict", "merge.renormalize=false")
	out, err := git.list(ctx, "merge-tree", "--write-tree", "--name-only", "-z", landed, yours)
	if len(out) > 0 { // Skip the output of merge drivers, which comes first.
		out[0] = out[0][strings.LastIndexByte(out[0], '\n')+1:]
	}
	switch {
	case err == nil:
		return out[0], nil, nil
	case !answeredNo(err) || len(out) == 0:
		return "", nil, err
	}
	tree, conflicts = out[0], parseConflicts(out[1:])
	if len(conflicts) == 0 {
		return "", nil, err
	}
	plain := strings.NewReplacer("~"+landed, "~"+landed, "~"+yours, "~"+yours, landed, "the landed code", yours, "your change")
	for i, conflict := range conflicts {
		content, err := r.readFile(ctx, change.Commit(tree), conflict.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, err
		}
		conflicts[i].Marked = bytes.Contains(content, []byte("< "+landed))
		conflicts[i].Message = plain.Replace(conflict.Message)
	}
	return tree, conflicts, nil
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

// parseConflicts reads what merge-tree prints after the tree: the conflicted
// paths, an empty item, then notes, each a count, that many paths, a kind and a
// message.
func parseConflicts(items []string) []Conflict {
	var conflicts []Conflict
	for ; len(items) > 0 && items[0] != ""; items = items[1:] {
		conflicts = append(conflicts, Conflict{Path: items[0]})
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
		for i, c := range conflicts {
			if slices.Contains(paths, c.Path) {
				conflicts[i].Message, attached = strings.TrimSpace(c.Message+"\n"+message), true
			}
		}
		// Some conflicts, such as a folder renamed in two ways, do not belong to a single file.
		if !attached {
			conflicts = append(conflicts, Conflict{Path: paths[0], Message: message})
		}
	}
	return conflicts
}

// ContainsChange reports whether c already includes a change, so that applying the change to c would do
// nothing.
func (r *Repo) ContainsChange(ctx context.Context, c change.Commit, patch change.Change) (bool, error) {
	tree, conflicts, err := r.merge(ctx, c, patch)
	if err != nil || len(conflicts) > 0 {
		return false, err
	}
	own, err := r.objectID(ctx, treeOf(c))
	return own == tree, err
}
