package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// tempFolders are those that tools use whatever TMPDIR says.
var tempFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}

// mounts returns the mounts that give a command its [proc.View].
//
// The command may write to its private temporary folders and overlays, and
// Landlock extends that right to all that is mounted beneath them. So within
// those folders, mounts must repeat what the rules say about each path.
func (r rules) mounts(c proc.Command) []proc.Mount {
	view := c.Reach.View
	write := existing(slices.Concat(r.granted.Write, c.Reach.Write))
	granted := append(existing(slices.Concat(r.granted.Read, c.Reach.Read)), write...)
	guarded := existing(slices.Concat(r.guarded, c.Reach.Except))

	var wanted []proc.Mount
	want := func(kind proc.MountKind, paths, unlessWithin []string) {
		for _, path := range paths {
			if !withinAny(path, unlessWithin) {
				wanted = append(wanted, proc.Mount{Kind: kind, Overlay: proc.Overlay{Path: path}})
			}
		}
	}
	needed := slices.Concat(granted, guarded, view.Needs, namedBy(c))
	for _, o := range view.Overlays {
		wanted, needed = append(wanted, proc.Mount{Kind: proc.MountOverlay, Overlay: o}), append(needed, o.Path)
	}
	for _, dir := range existing(tempFolders) {
		private := filepath.Join(view.Temp, strings.ReplaceAll(dir[1:], "/", "-"))
		wanted = append(wanted, proc.Mount{Kind: proc.MountPrivate, Overlay: proc.Overlay{Path: dir, Upper: private}})
		want(proc.MountReadOnly, visibleIn(dir, private, needed), write)
	}
	want(proc.MountReadOnly, slices.Concat(guarded, granted), write)
	want(proc.MountHidden, existing(r.hidden), granted)
	want(proc.MountHidden, existing(c.Reach.Hide), slices.Concat(granted, existing(c.Reach.Except)))
	want(proc.MountWritable, write, nil)
	return necessary(wanted)
}

// necessary orders mounts so that each comes after those that it lies in, and
// leaves out the ones that would change nothing.
func necessary(wanted []proc.Mount) (mounts []proc.Mount) {
	slices.SortStableFunc(wanted, func(a, b proc.Mount) int { return cmp.Or(len(a.Path)-len(b.Path), int(a.Kind-b.Kind)) })
	for _, m := range wanted {
		var parent *proc.Mount
		for i := range mounts {
			if withinAny(m.Path, []string{mounts[i].Path}) {
				parent = &mounts[i]
			}
		}
		switch {
		case m.Kind == proc.MountPrivate, m.Kind == proc.MountOverlay:
		case parent == nil: // Landlock alone decides here.
			continue
		case m.Kind == parent.Kind,
			m.Kind == proc.MountHidden && parent.Kind == proc.MountPrivate,
			m.Kind == proc.MountReadOnly && parent.Kind == proc.MountOverlay && m.Path == parent.Path:
			continue
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// visibleIn returns the entries of a real temporary folder that show in the
// private one: those that hold a needed path, and the sockets of servers.
// Symbolic links among them are copied to the private folder instead.
func visibleIn(dir, private string, needed []string) (paths []string) {
	names := map[string]bool{}
	for _, path := range needed {
		if rest, inside := strings.CutPrefix(path, dir+"/"); inside {
			name, _, _ := strings.Cut(rest, "/")
			names[name] = true
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path, holdsNeeded := filepath.Join(dir, e.Name()), names[e.Name()]
		switch {
		case holdsNeeded && e.Type() == os.ModeSymlink:
			target, _ := os.Readlink(path)
			_ = os.MkdirAll(private, 0o700)
			_ = os.Symlink(target, filepath.Join(private, e.Name())) // An earlier command may have made it.
		case holdsNeeded, e.Type() == os.ModeSocket, e.Name() == ".X11-unix":
			paths = append(paths, path)
		}
	}
	return paths
}

var absolutePath = regexp.MustCompile(`/[^\s:;,=&|<>()'"]+`)

// namedBy returns the paths in a command's variables, the existing files in its
// arguments, and this program, which agents call. A folder in an argument does not
// count: it is more likely the fixed temporary folder that the command is about to use.
func namedBy(c proc.Command) []string {
	paths := slices.DeleteFunc(absolutePath.FindAllString(strings.Join(c.Args, " "), -1), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.IsDir()
	})
	paths = append(paths, absolutePath.FindAllString(strings.Join(c.Env, " "), -1)...)
	for _, setting := range c.Env { // A whole value may be a path with spaces.
		_, value, _ := strings.Cut(setting, "=")
		paths = append(paths, slices.DeleteFunc(filepath.SplitList(value), func(path string) bool { return !filepath.IsAbs(path) })...)
	}
	if self, err := os.Executable(); err == nil {
		paths = append(paths, self)
	}
	return append(paths, existing(paths)...)
}

// withinAny reports whether a path is one of the folders, or lies beneath one.
func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return path == dir || within(path, dir) })
}
