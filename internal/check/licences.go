package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/symphony/symphony/internal/check/licence"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/git"
)

// licences judges what manifests add, and what package-lock.json adds beneath that.
func (e *exam) licences() {
	if len(e.settings.Licences) == 0 {
		return
	}
	locked := map[string]bool{}
	locks := e.files(func(f git.FileDiff) bool {
		return path.Base(f.Path) == "package-lock.json" && len(f.Added) > 0 && !isTestData(f.Path)
	})
	e.loadBoth(locks)
	declared := e.dependencies()
	for _, f := range locks {
		before := licence.Locked(e.before.text(f.Path))
		for _, p := range licence.Locked(e.after.text(f.Path)) {
			if slices.Contains(before, p) || p.Licence == "" && slices.ContainsFunc(declared, func(d dependency) bool { return d.Name == p.Name }) {
				continue
			}
			locked[p.Name] = true
			if i := slices.IndexFunc(declared, func(d dependency) bool { return d.Name == p.Name }); i >= 0 {
				e.judgeLicence(declared[i].Manifest, declared[i].line, p.Name, p.Licence)
			} else {
				e.judgeLicence(f.Path, max(1, lineOf(f.Added, p.Name)), p.Name, p.Licence)
			}
		}
	}
	installed := e.Installed
	installed.Dir = cmp.Or(installed.Dir, e.Repo.Root)
	absent := map[string][]string{}
	for _, d := range declared {
		if d.Ecosystem == manifest.Node && locked[d.Name] {
			continue
		}
		if name, found := licence.Installed(installed, d.Library); found {
			e.judgeLicence(d.Manifest, d.line, d.Name, name)
		} else {
			absent[d.Manifest] = append(absent[d.Manifest], d.Name)
		}
	}
	for file, names := range absent {
		e.report(notRun(config.CheckLicence, file, fmt.Errorf("the licence is unknown of what is not installed: %s", english.List(names))))
	}
}

func (e *exam) judgeLicence(file string, line int, library, name string) {
	f := Finding{Check: config.CheckLicence, File: file, Line: line, Remedy: "Use a library under one of " + english.List(e.settings.Licences)}
	switch allowed, err := licence.Allowed(name, e.settings.Licences); {
	case err != nil:
		f.Message = fmt.Sprintf("the licence of %s is unknown", library)
		if name != "" {
			f.Message += fmt.Sprintf(" (it says %.60q)", name)
		}
	case !allowed:
		f.Message = fmt.Sprintf("%s has the licence %s, which is not allowed", library, name)
	default:
		return
	}
	e.report(f)
}
