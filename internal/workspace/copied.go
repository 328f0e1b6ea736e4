package workspace

import (
	"context"

	"github.com/symphony/symphony/internal/glob"
)

// Copied returns text that changes whenever a file that patterns copy does.
func (p *Pool) Copied(ctx context.Context, patterns glob.Set) (string, error) {
	empty := Workspace{pool: p}
	files, err := empty.sources(ctx, patterns)
	return files.key(), err
}
