// Package workflow finds the workflows that a repository can use: the built-in workflows and the
// repository's own.
package workflow

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Dir holds a repository's own workflows. Each file defines one workflow, and gives it its name.
const Dir = ".symphony/workflows"

//go:embed builtin/*.yaml
var builtin embed.FS

// Load returns the workflows by name. A workflow in the checkout replaces a built-in workflow of the same
// name.
func Load(checkout fs.FS, v plan.Vocabulary) (map[string]plan.Workflow, error) {
	all := map[string]plan.Workflow{}
	for _, source := range []struct {
		files fs.FS
		dir   string
	}{{builtin, "builtin"}, {checkout, Dir}} {
		entries, _ := fs.ReadDir(source.files, source.dir) // Most repositories have none.
		for _, e := range entries {
			file, extension := path.Join(source.dir, e.Name()), path.Ext(e.Name())
			if extension != ".yaml" && extension != ".yml" && extension != ".json" {
				continue
			}
			data, err := fs.ReadFile(source.files, file)
			if err != nil {
				return nil, fmt.Errorf("read a workflow: %w", err)
			}
			w, err := plan.ParseWorkflow(file, data, v)
			if err == nil {
				all[strings.TrimSuffix(e.Name(), extension)] = w
			} else if source.dir == Dir { // A built-in workflow that does not fit the user's roles is left out.
				return nil, err
			}
		}
	}
	return all, nil
}
