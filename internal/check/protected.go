package check

import (
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// alwaysProtected are the files that decide how work is verified.
var alwaysProtected = glob.Set{
	config.FileName, ".symphony", gitleaksRules, gitleaksIgnore, "**/osv-scanner.toml",
	".ci", ".circleci", ".buildkite", ".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows",
	".gitlab-ci.yml", ".gitlab/ci", ".travis.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml",
	"azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile",
}

func (insp *inspection) protectedPaths() {
	gateOf := insp.gateScripts()
	for _, f := range insp.Diff.Files {
		what := "a protected file"
		if gate, ok := gateOf[f.Path]; ok {
			what = "a script of the gate " + gate
		} else if !insp.protected.Match(f.Path) && !alwaysProtected.Match(f.Path) {
			continue
		}
		insp.report(Finding{
			Check: config.CheckProtected, File: f.Path, Line: firstLine(f), NeedsApproval: true,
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

// gateScripts maps each file that decides a gate's result to the name of that gate. It reads the files as
// they were before the change. A new script is left out, since someone has to write it. The exception is a
// new makefile that make would prefer to the existing one.
func (insp *inspection) gateScripts() map[string]string {
	if len(insp.Gates) == 0 || !slices.ContainsFunc(insp.Diff.Files, mayBeScript) {
		return nil
	}
	before, err := insp.Repo.FS(insp.ctx, insp.Change.Before)
	if insp.fail(err); err != nil {
		return nil
	}
	gateOf := map[string]string{}
	for _, g := range insp.Gates {
		for _, script := range toolchain.Scripts(g.Run, before) {
			gateOf[script] = g.Name
			if i := slices.Index(toolchain.Makefiles, path.Base(script)); i >= 0 {
				for _, preferred := range toolchain.Makefiles[:i] {
					gateOf[path.Join(path.Dir(script), preferred)] = g.Name
				}
			}
		}
	}
	return gateOf
}

// mayBeScript reports whether a changed file could be a gate's script. If none could, the gates' commands
// need not be traced.
func mayBeScript(f git.FileDiff) bool {
	if f.Status == git.Added {
		return slices.Contains(toolchain.Makefiles, path.Base(f.Path))
	}
	return !slices.Contains(strings.Fields(".go .rs .java .kt .c .h .cc .cpp .tsx .jsx .css .html .md .txt .json .yaml .yml .toml .lock"), path.Ext(f.Path))
}
