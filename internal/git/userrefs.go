package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// namespaces hold the refs that a workspace shares with the user's checkout.
var namespaces = []string{"refs/heads/", "refs/remotes/", "refs/tags/"}

// runBranch matches the local and remote-tracking branches of Symphony's runs.
var runBranch = regexp.MustCompile(`^refs/(heads|remotes/[^/]+)/symphony/`)

// namedRef is a branch, a remote-tracking branch or a tag.
type namedRef struct {
	name, id string
	// target is set for a symbolic ref, such as refs/remotes/origin/HEAD.
	target string
}

// userRefs lists the user's refs, sorted by name and without the branches of runs. Git needs a long time to
// list 50,000 refs, so the list is reused until a ref changes.
type userRefs struct {
	refs   []namedRef
	digest string
	// modified has the modification time of each file and directory that changes when a ref does.
	modified map[string]time.Time
	listed   time.Time
}

// RefsDigest returns text that changes when the user's branches, remote-tracking
// branches or tags change. It ignores Symphony's own symphony/* branches.
func (r *Repo) RefsDigest(ctx context.Context) (string, error) {
	list, err := r.userRefs(ctx)
	if err != nil {
		return "", err
	}
	return list.digest, nil
}

func (r *Repo) userRefs(ctx context.Context) (*userRefs, error) {
	if last := r.lastUserRefs.Load(); last != nil && last.current() {
		return last, nil
	}
	list := &userRefs{listed: time.Now(), modified: r.refStorage()}
	refs, err := r.namedRefs(ctx, namespaces)
	if err != nil {
		return nil, err
	}
	list.refs = slices.DeleteFunc(refs, func(ref namedRef) bool { return runBranch.MatchString(ref.name) })
	sum := sha256.New()
	for _, ref := range list.refs {
		fmt.Fprintln(sum, ref.name, ref.id, ref.target)
	}
	list.digest = fmt.Sprintf("%x", sum.Sum(nil))
	r.lastUserRefs.Store(list)
	return list, nil
}

func (r *Repo) namedRefs(ctx context.Context, prefixes []string) ([]namedRef, error) {
	out, err := r.git.output(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}, prefixes...)...)
	if err != nil {
		return nil, fmt.Errorf("list the branches and tags: %w", err)
	}
	var refs []namedRef
	for line := range strings.Lines(out) {
		name, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		id, target, _ := strings.Cut(rest, " ")
		refs = append(refs, namedRef{name, id, target})
	}
	return refs, nil
}

// refStorage returns the modification times of the places where git stores the user's
// refs. Git writes a ref by renaming a file, which changes the time of its directory.
func (r *Repo) refStorage() map[string]time.Time {
	times := map[string]time.Time{}
	note := func(name string) { times[filepath.Join(r.Dir, name)] = modTime(filepath.Join(r.Dir, name)) }
	for _, name := range append([]string{"packed-refs", "reftable"}, namespaces...) {
		note(name)
	}
	for _, namespace := range namespaces {
		_ = fs.WalkDir(os.DirFS(r.Dir), filepath.Clean(namespace), func(name string, e fs.DirEntry, err error) error {
			if err == nil && e.IsDir() {
				if runBranch.MatchString(name + "/") {
					return fs.SkipDir
				}
				note(name)
			}
			return nil
		})
	}
	return times
}

// clockStep is the coarsest resolution of file systems' timestamps.
const clockStep = 2 * time.Second

// current reports whether the list is certainly up to date. A modification time within clockStep of the
// listing proves nothing, because a second change may have got the same timestamp.
func (l *userRefs) current() bool {
	for path, was := range l.modified {
		if !modTime(path).Equal(was) || l.listed.Sub(was) < clockStep {
			return false
		}
	}
	return true
}

// modTime returns when path was modified, or zero if it does not exist.
func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
