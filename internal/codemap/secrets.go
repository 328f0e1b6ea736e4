package codemap

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/noise"
)

// WithoutSecrets returns those of a map's files that hold no key or other secret. It reads the start of each file.
func (x *Index) WithoutSecrets(ctx context.Context, m *Map, files []string) ([]string, error) {
	const start = 32 << 10
	blobs := make([]string, len(files))
	for i, file := range files {
		blobs[i] = m.tree.Blobs[file]
	}
	safe := map[string]bool{}
	err := x.repo.ReadBlobs(ctx, blobs, start, func(i int, b git.Blob) {
		safe[files[i]] = !b.Missing && !noise.HasKey(string(b.Content)) && (x.Sensitive == nil || !x.Sensitive(b.Content))
	})
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !safe[file] }), err
}
