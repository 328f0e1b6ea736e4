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

// gateScripts maps the files that decide a gate's verdict to that gate, as they were
// before the change. A new script is not among them, since someone has to write it,
// unless it hides a Makefile.
func (e *exam) gateScripts() map[string]string {
	if len(e.Gates) == 0 || !slices.ContainsFunc(e.Diff.Files, mayBeScript) {
		return nil
	}
	before, err := e.Repo.FS(e.ctx, e.Change.Before)
	if e.fail(err); err != nil {
		return nil
	}
	gateOf := map[string]string{}
	for _, g := range e.Gates {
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

// mayBeScript spares the trace of the gates for a change that cannot touch a script.
func mayBeScript(f git.FileDiff) bool {
	if f.Status == git.Added {
		return slices.Contains(toolchain.Makefiles, path.Base(f.Path))
	}
	return !slices.Contains(strings.Fields(".go .rs .java .kt .c .h .cc .cpp .tsx .jsx .css .html .md .txt .json .yaml .yml .toml .lock"), path.Ext(f.Path))
}
