package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/symphony/symphony/internal/glob"
)

// nodePackages returns the members of each workspace, and the packages that are in no workspace. A
// workspace's root is not a package.
func (fs Files) nodePackages() []Package {
	manifests := fs.folders(packageJSON)
	var packages []Package
	var roots, alone []string
	for _, dir := range slices.Concat(fs.folders(pnpmWorkspace), manifests) {
		if IsTestData(dir+"/") || slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(dir+"/", prefix(root)) }) {
			continue
		}
		switch pnpm, npm := fs.in(dir, pnpmWorkspace), fs.in(dir, packageJSON); {
		case pnpm.Workspace:
			byVersion := pnpm.LinksByVersion || fs.in(dir, npmrc).LinksByVersion
			packages, roots = append(packages, fs.linkNode(dir, members(dir, pnpm.Members, manifests), byVersion)...), append(roots, dir)
		case npm.Workspace:
			packages, roots = append(packages, fs.linkNode(dir, members(dir, npm.Members, manifests), true)...), append(roots, dir)
		case slices.Contains(manifests, dir) && !slices.Contains(alone, dir):
			alone = append(alone, dir)
		}
	}
	return fs.withNx(append(packages, fs.linkNode("", alone, false)...))
}

// members returns the folders that a workspace's patterns select.
func members(root string, patterns, dirs []string) []string {
	var set glob.Set
	for _, pattern := range patterns {
		relative, excluded := strings.CutPrefix(pattern, "!")
		if pattern = path.Join(glob.Literal(root), relative, string(packageJSON)); excluded {
			pattern = "!" + pattern
		}
		set = append(set, pattern)
	}
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return dir == root || !set.Match(path.Join(dir, string(packageJSON))) || hiddenFrom(patterns, strings.TrimPrefix(dir, prefix(root)))
	})
}

// hiddenFrom reports whether dir is in a folder with a leading dot, and no pattern names such a folder. A
// wildcard does not match a leading dot.
func hiddenFrom(patterns []string, dir string) bool {
	return strings.Contains("/"+dir, "/.") && !slices.ContainsFunc(patterns, func(p string) bool { return strings.Contains("/"+path.Clean(p), "/.") })
}

// linkNode returns the packages in dirs, with their dependencies on each other. root is their workspace, or
// "" if they are in none. With byVersion, a plain version range refers to a member whose version is in that
// range.
func (fs Files) linkNode(root string, dirs []string, byVersion bool) []Package {
	nameAt, versionOf := map[string]string{}, map[string]string{}
	for _, dir := range dirs {
		m := fs.in(dir, packageJSON)
		nameAt[dir], versionOf[m.Name] = cmp.Or(m.Name, dir), m.Version
	}
	dependencies := func(dir string) (names []string) {
		for _, d := range fs.in(dir, packageJSON).Dependencies {
			if d.Inherited {
				d, _ = fs.inherit(d, dir, pnpmWorkspace)
			}
			switch version, member := versionOf[d.Name]; {
			case d.Path != "":
				names = append(names, nameAt[path.Join(dir, d.Path)])
			case member && (d.Local || byVersion && satisfies(version, d.Version)):
				names = append(names, d.Name)
			}
		}
		return names
	}
	var global []string
	if root != "" {
		global = dependencies(root)
	}
	var packages []Package
	for _, dir := range dirs {
		packages = append(packages, Package{
			Name: nameAt[dir], Dir: dir, DependsOn: dependencies(dir), Ecosystem: Node, Root: cmp.Or(root, dir),
			global: slices.Contains(global, nameAt[dir]),
		})
	}
	return packages
}

// satisfies reports whether a version is in a range. It returns true if it cannot tell, as for a tag,
// because a needless dependency only costs time.
func satisfies(version, wanted string) bool {
	if strings.ContainsAny(wanted, ":/") {
		return false // The range is a URL or a repository.
	}
	v, badVersion := semver.NewVersion(version)
	allowed, badRange := semver.NewConstraint(wanted)
	return wanted == "*" || badVersion != nil || badRange != nil || allowed.Check(v)
}
