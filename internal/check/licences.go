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

// licences checks the libraries that manifests add, and the indirect dependencies that package-lock.json
// adds.
func (insp *inspection) licences() {
	if len(insp.settings.Licences) == 0 {
		return
	}
	locked := map[string]bool{}
	locks := insp.files(func(f git.FileDiff) bool {
		return path.Base(f.Path) == "package-lock.json" && len(f.Added) > 0 && !isTestData(f.Path)
	})
	insp.loadBoth(locks)
	declared := insp.dependencies()
	for _, f := range locks {
		before := licence.Locked(insp.before.text(f.Path))
		for _, p := range licence.Locked(insp.after.text(f.Path)) {
			if slices.Contains(before, p) || p.Licence == "" && slices.ContainsFunc(declared, func(d dependency) bool { return d.Name == p.Name }) {
				continue
			}
			locked[p.Name] = true
			if i := slices.IndexFunc(declared, func(d dependency) bool { return d.Name == p.Name }); i >= 0 {
				insp.checkLicence(declared[i].Manifest, declared[i].line, p.Name, p.Licence)
			} else {
				insp.checkLicence(f.Path, max(1, lineOf(f.Added, p.Name)), p.Name, p.Licence)
			}
		}
	}
	installed := insp.Installed
	installed.Dir = cmp.Or(installed.Dir, insp.Repo.Root)
	absent := map[string][]string{}
	for _, d := range declared {
		if d.Ecosystem == manifest.Node && locked[d.Name] {
			continue
		}
		if name, found := licence.Installed(installed, d.Library); found {
			insp.checkLicence(d.Manifest, d.line, d.Name, name)
		} else {
			absent[d.Manifest] = append(absent[d.Manifest], d.Name)
		}
	}
	for file, names := range absent {
		insp.report(notRun(config.CheckLicence, file, fmt.Errorf("these libraries are not installed, so their licences are unknown: %s", english.List(names))))
	}
}

func (insp *inspection) checkLicence(file string, line int, library, name string) {
	f := Finding{Check: config.CheckLicence, File: file, Line: line, Remedy: "Use a library under one of " + english.List(insp.settings.Licences)}
	switch allowed, err := licence.Allowed(name, insp.settings.Licences); {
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
	insp.report(f)
}
