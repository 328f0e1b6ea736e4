package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/symphony/symphony/internal/proc"
)

// access is what a command may do with a path.
type access int

const (
	denied access = iota
	readable
	writable
)

// files says what a command may do with each file. All its paths have their links resolved.
type files struct {
	// rules holds the access to everything below each path. The deepest rule decides, and a path without a
	// rule is denied.
	rules map[string]access
	// links has the target of each symbolic link on the way to an allowed path.
	links map[string]string
	// replaced has the file that stands in for each of some paths.
	replaced map[string]string
	// sockets are the outside sockets that may be used.
	sockets []string
	// untrusted are folders in which commands may have planted links, so none there is followed.
	untrusted []string
}

func newFiles() files {
	return files{rules: map[string]access{}, links: map[string]string{}, replaced: map[string]string{}}
}

func (f files) clone() files {
	f.rules, f.links, f.replaced = maps.Clone(f.rules), maps.Clone(f.links), maps.Clone(f.replaced)
	return f
}

// at returns the access to a path.
func (f files) at(path string) access {
	for ; ; path = filepath.Dir(path) {
		if a, ok := f.rules[path]; ok || path == filepath.Dir(path) {
			return a
		}
	}
}

// set adds a rule for each of the paths that exists.
func (f files) set(a access, paths ...string) {
	for _, path := range paths {
		links := f.links
		if a == denied {
			links = map[string]string{}
		}
		if path, ok := f.follow(path, links); ok {
			f.rules[path] = a
		}
	}
}

// grant allows paths and everything in them, even what was denied before.
func (f files) grant(a access, paths ...string) {
	for _, path := range paths {
		if path, ok := f.follow(path, f.links); ok {
			a := max(a, f.at(path))
			maps.DeleteFunc(f.rules, func(inner string, was access) bool { return within(inner, path) && was <= a })
			f.rules[path] = a
		}
	}
}

// deny denies the paths that are readable. It leaves writable paths alone, because Landlock cannot let a
// command add files to a folder that has an exception.
func (f files) deny(paths ...string) {
	for _, path := range paths {
		if path, ok := f.follow(path, map[string]string{}); ok && f.at(path) == readable {
			f.rules[path] = denied
		}
	}
}

// replace makes commands read another file in place of path.
func (f files) replace(path, with string) {
	f.deny(path)
	f.set(readable, with)
	if dir, ok := f.follow(filepath.Dir(path), f.links); ok {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if f.at(path) != writable {
		f.replaced[path] = with
	}
}

// with returns the paths that have a rule of this access, in order.
func (f files) with(a access) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.rules)), func(path string) bool { return f.rules[path] != a })
}

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

// follow returns where an absolute path really is, if it exists. It adds the links on the way to links.
func (f files) follow(path string, links map[string]string) (string, bool) {
	found, met := "/", map[string]string{}
	rest, followed := strings.Split(path, "/"), 0
	for ; len(rest) > 0 && followed <= maxLinks; rest = rest[1:] {
		next := filepath.Join(found, rest[0])
		if rest[0] == "" {
			continue
		}
		switch target, err := os.Readlink(next); {
		case errors.Is(err, syscall.EINVAL): // It exists, and is no link.
			found = next
		case err != nil || proc.Within(found, f.untrusted...):
			return "", false
		default:
			if met[next], followed = target, followed+1; filepath.IsAbs(target) {
				found = "/"
			}
			rest = slices.Concat(rest[:1], strings.Split(target, "/"), rest[1:])
		}
	}
	maps.Copy(links, met)
	return found, len(rest) == 0 && filepath.IsAbs(path)
}

// existing returns where those of the paths that exist really are.
func existing(paths []string) (found []string) {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, resolved)
		}
	}
	return found
}

// cover returns paths that together contain everything below root, apart from the exceptions.
func cover(root string, except []string) (paths []string) {
	if slices.Contains(except, root) {
		return nil
	}
	var names []string
	for _, path := range except { // The way to them may be through a folder that cannot be listed.
		if rest, below := strings.CutPrefix(path, strings.TrimSuffix(root, "/")+"/"); below {
			names = append(names, strings.Split(rest, "/")[0])
		}
	}
	if len(names) == 0 {
		return []string{root}
	}
	entries, _ := os.ReadDir(root)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		paths = append(paths, cover(filepath.Join(root, name), except)...)
	}
	return paths
}

// within reports whether a path is below a folder, and is not the folder itself.
func within(path, dir string) bool {
	return path != dir && strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
