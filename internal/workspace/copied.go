package workspace

import (
	"context"

	"github.com/symphony/symphony/internal/glob"
)

// Copied returns text that changes whenever a file that patterns copy does.
func (w *Workspace) Copied(ctx context.Context, patterns glob.Set) (string, error) {
	files, err := w.sources(ctx, patterns)
	return files.key(), err
}
