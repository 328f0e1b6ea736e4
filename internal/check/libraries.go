package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/syntax"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
)

// A dependency is a library that a change adds to a manifest, or whose version it changes.
type dependency struct {
	manifest.Library
	line int
	// fresh is set if the manifest had no version of the library before. indirect is set if only another
	// library needs it.
	fresh, indirect bool
}

// dependencies returns what the changed manifests add.
func (insp *inspection) dependencies() (added []dependency) {
	files := insp.files(func(f git.FileDiff) bool {
		_, source := syntax.LanguageOf(f.Path)
		return len(f.Added) > 0 && !source && manifest.FormatOf(f.Path, false) != "" && !manifest.IsVendored(f.Path)
	})
	insp.loadBoth(files)
	for _, f := range files {
		libraries := func(s *side) []manifest.Library {
			return manifest.Files{f.Path: manifest.FormatOf(f.Path, false).Read([]byte(s.text(f.Path)))}.Libraries(f.Path, manifest.Graph{})
		}
		before := libraries(insp.before)
		for _, l := range libraries(insp.after) {
			if slices.Contains(before, l) || insp.isOwnPackage(l) {
				continue
			}
			d := dependency{Library: l, line: lineOf(f.Added, l.Name)}
			d.fresh = !slices.ContainsFunc(before, func(old manifest.Library) bool { return old.Name == l.Name })
			d.indirect = slices.ContainsFunc(f.Added, func(l git.Line) bool { return l.Number == d.line && strings.HasSuffix(l.Text, "// indirect") })
			added = append(added, d)
		}
	}
	return added
}

func (insp *inspection) isOwnPackage(l manifest.Library) bool {
	return slices.ContainsFunc(insp.graph().Packages, func(p manifest.Package) bool {
		return p.Ecosystem == l.Ecosystem && (p.Name == l.Name || l.Ecosystem == manifest.Go && p.Name == path.Join(l.Name, strings.TrimPrefix(p.Dir, p.Root)))
	})
}

// declaredLibraries checks the libraries that manifests add against the rules' "allow" and "ban" lists.
func (insp *inspection) declaredLibraries() {
	rules := slices.DeleteFunc(slices.Clone(insp.rules), func(r rule) bool { return r.Allow == nil && len(r.Ban) == 0 })
	if len(rules) == 0 {
		return
	}
	for _, d := range insp.dependencies() {
		for _, r := range rules {
			to := target{ecosystem: d.Ecosystem, library: d.Name, thirdParty: true}
			if reason := r.whyForbidden(to); reason != "" && d.fresh && !d.indirect && r.covers(d.Manifest) {
				insp.report(Finding{Check: r.CheckName(), File: d.Manifest, Line: d.line, Message: reason, Remedy: r.remedy("Do without it")})
			}
		}
	}
}

// whyForbidden returns the reason why the rule's files may not depend on a target, or "" if they may.
func (r rule) whyForbidden(to target) string {
	named := func(set glob.Set) bool {
		return slices.ContainsFunc(to.paths, set.Match) || to.pkg != "" && set.Match(to.pkg)
	}
	switch {
	case len(to.paths) > 0 && named(r.MayNotImport):
		return fmt.Sprintf("%s must not be imported here", cmp.Or(to.pkg, to.paths[0]))
	case len(to.paths) > 0 && r.MayImport != nil && !named(r.MayImport) && !slices.ContainsFunc(to.paths, r.Paths.Match):
		return fmt.Sprintf("%s is not among what may be imported here", cmp.Or(to.pkg, to.paths[0]))
	case len(to.paths) > 0:
		return ""
	}
	if i := slices.IndexFunc(r.Ban, to.is); i >= 0 {
		return fmt.Sprintf("the library %s is banned", r.Ban[i])
	}
	if to.thirdParty && r.Allow != nil && !slices.ContainsFunc(r.Allow, to.is) {
		return fmt.Sprintf("the library %s is not among those allowed here (%s)", to.library, cmp.Or(english.List(r.Allow), "none"))
	}
	return ""
}

// is reports whether the target is the named library, or a part of it.
func (t target) is(library string) bool {
	name := t.library
	switch t.ecosystem {
	case manifest.Python:
		fold := strings.NewReplacer("_", "-", ".", "/")
		name, library = fold.Replace(strings.ToLower(name)), fold.Replace(strings.ToLower(library))
	case manifest.Node:
		name, library = strings.TrimPrefix(strings.TrimPrefix(name, "@types/"), "node:"), strings.TrimPrefix(strings.TrimPrefix(library, "@types/"), "node:")
	default:
	}
	return name != "" && glob.Set{library + "/"}.Match(name)
}
