package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/toolchain"
)

// alwaysProtected are the files that decide how work is verified.
var alwaysProtected = glob.Set{
	config.FileName, ".ci", ".circleci", ".buildkite", ".github/workflows", ".github/actions",
	".gitlab-ci.yml", ".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile",
}

// Inspect makes the built-in checks on a diff. Flaws are for its author to mend,
// and concerns for a person to approve.
func Inspect(diff git.Diff, protected glob.Set, gates []run.Gate) (flaws, concerns []string) {
	scripts := gateScripts(diff, gates)
	for _, file := range diff.Files {
		if line, ok := conflictMarker(file); ok {
			flaws = append(flaws, fmt.Sprintf("%s:%d: a conflict marker is left. Merge the two sides, and remove the markers", file.Path, line))
		}
		if protected.Match(file.Path) || alwaysProtected.Match(file.Path) || slices.Contains(scripts, file.Path) {
			concerns = append(concerns, "it changes the protected file "+file.Path)
		}
	}
	return flaws, concerns
}

// gateScripts returns the files that existed before the diff, and that a gate runs.
func gateScripts(diff git.Diff, gates []run.Gate) []string {
	changed := fstest.MapFS{}
	for _, file := range diff.Files {
		if file.Status != git.Added {
			changed[file.Path] = &fstest.MapFile{}
		}
	}
	var scripts []string
	for _, g := range gates {
		scripts = append(scripts, toolchain.Scripts(g.Run, changed)...)
	}
	return scripts
}

// conflictMarker leaves out "=======", which also underlines headings.
func conflictMarker(file git.FileDiff) (line int, found bool) {
	for _, l := range file.Added {
		if strings.HasPrefix(l.Text, "<<<<<<< ") || strings.HasPrefix(l.Text, ">>>>>>> ") {
			return l.Number, true
		}
	}
	return 0, false
}
