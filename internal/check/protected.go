package check

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/toolchain"
)

// alwaysProtected are the files that decide how work is verified.
var alwaysProtected = glob.Set{
	config.FileName, ".symphony", gitleaksRules, gitleaksIgnore, "**/osv-scanner.toml",
	".ci", ".circleci", ".buildkite", ".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows",
	".gitlab-ci.yml", ".gitlab/ci", ".travis.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml",
	"azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile",
}

func (e *exam) protectedPaths() {
	gateOf := e.gateScripts()
	for _, f := range e.Diff.Files {
		what := "a protected file"
		if gate, ok := gateOf[f.Path]; ok {
			what = "a script of the gate " + gate
		} else if !e.protected.Match(f.Path) && !alwaysProtected.Match(f.Path) {
			continue
		}
		e.report(Finding{
			Check: config.CheckProtected, File: f.Path, Line: firstLine(f), Person: true,
			Message: what + " is " + string(f.Status), Remedy: "Only a person can approve that",
		})
	}
}

func firstLine(f git.FileDiff) int {
	switch {
	case len(f.Added) > 0:
		return f.Added[0].Number
	case len(f.Removed) > 0:
		return f.Removed[0].Number
	}
	return 0
}

// gateScripts maps the changed files that a gate runs to that gate. A new script
// is not among them, since someone has to write it, unless it hides a Makefile.
func (e *exam) gateScripts() map[string]string {
	tree := changedFS{files: fstest.MapFS{}}
	for _, f := range e.Diff.Files {
		if name := path.Base(f.Path); f.Status != git.Added || name == "GNUmakefile" || name == "makefile" {
			tree.files[f.Path] = &fstest.MapFile{}
			if slices.Contains(strings.Fields(".sh .bash .js .cjs .mjs .ts .cts .mts .py .rb .pl .mk"), path.Ext(name)) || path.Ext(name) == "" {
				tree.manifests = e.before
			}
		}
	}
	gateOf := map[string]string{}
	for _, g := range e.Gates {
		for _, script := range toolchain.Scripts(g.Run, tree) {
			gateOf[script] = g.Name
		}
	}
	return gateOf
}

// changedFS is as much of a commit as it takes to trace a command to a changed
// file: those files, and each package.json if one of them could be a script.
type changedFS struct {
	files     fstest.MapFS
	manifests *side
}

func (c changedFS) Open(name string) (fs.File, error) {
	if c.manifests != nil && path.Base(name) == "package.json" && fs.ValidPath(name) {
		return fstest.MapFS{name: {Data: c.manifests.blob(name).Content}}.Open(name)
	}
	return c.files.Open(name)
}
