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

// A dependency is a library that a manifest asks for anew, or in another version.
type dependency struct {
	manifest.Library
	line int
	// fresh says that the manifest had no version of it, and indirect that it is
	// there only for another library's sake.
	fresh, indirect bool
}

// dependencies returns what the changed manifests add.
func (e *exam) dependencies() (added []dependency) {
	files := e.files(func(f git.FileDiff) bool {
		_, source := syntax.LanguageOf(f.Path)
		return len(f.Added) > 0 && !source && manifest.FormatOf(f.Path, false) != "" && !manifest.IsVendored(f.Path)
	})
	e.loadBoth(files)
	for _, f := range files {
		libraries := func(s *side) []manifest.Library {
			return manifest.Files{f.Path: manifest.FormatOf(f.Path, false).Read([]byte(s.text(f.Path)))}.Libraries(f.Path, manifest.Graph{})
		}
		before := libraries(e.before)
		for _, l := range libraries(e.after) {
			if slices.Contains(before, l) || e.ours(l) {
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

func (e *exam) ours(l manifest.Library) bool {
	return slices.ContainsFunc(e.graph().Packages, func(p manifest.Package) bool {
		return p.Ecosystem == l.Ecosystem && (p.Name == l.Name || l.Ecosystem == manifest.Go && p.Name == path.Join(l.Name, strings.TrimPrefix(p.Dir, p.Root)))
	})
}

// declaredLibraries holds manifests to the rules on libraries.
func (e *exam) declaredLibraries() {
	rules := slices.DeleteFunc(slices.Clone(e.rules), func(r rule) bool { return r.Allow == nil && len(r.Ban) == 0 })
	if len(rules) == 0 {
		return
	}
	for _, d := range e.dependencies() {
		for _, r := range rules {
			to := target{ecosystem: d.Ecosystem, library: d.Name, thirdParty: true}
			if objection := r.objection(to); objection != "" && d.fresh && !d.indirect && r.covers(d.Manifest) {
				e.report(Finding{Check: r.CheckName(), File: d.Manifest, Line: d.line, Message: objection, Remedy: r.remedy("Do without it")})
			}
		}
	}
}

// objection says why a rule's files may not depend on a target, or is "".
func (r rule) objection(to target) string {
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

// is reports whether a target is a library, or a part of it.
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
