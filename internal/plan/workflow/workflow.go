// Package workflow finds the workflows that a repository can use: the built-in
// ones, and its own.
package workflow

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/symphony/symphony/internal/plan"
)

// Dir holds a repository's own workflows, one to a file, named by the file.
const Dir = ".symphony/workflows"

//go:embed builtin/*.yaml
var builtin embed.FS

// Load returns the workflows by name. One of the checkout's replaces a built-in one.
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
			} else if source.dir == Dir { // A built-in one may not fit the user's roles, and is then not offered.
				return nil, err
			}
		}
	}
	return all, nil
}
