package workspace

import (
	"context"
	"path/filepath"

	"github.com/symphony/symphony/internal/glob"
)

// CopyDigest returns a digest that changes whenever a file that patterns copy changes.
func (p *Pool) CopyDigest(ctx context.Context, patterns glob.Set) (string, error) {
	empty := Workspace{pool: p}
	files, err := empty.filesToCopy(ctx, patterns)
	return files.key(), err
}

// CopiedPaths returns the absolute paths of the files that patterns copy.
func (p *Pool) CopiedPaths(ctx context.Context, patterns glob.Set) (paths []string, err error) {
	empty := Workspace{pool: p}
	files, err := empty.filesToCopy(ctx, patterns)
	for _, file := range files {
		paths = append(paths, filepath.Join(p.repo.Root, file.path))
	}
	return paths, err
}
