package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
)

// Fingerprint returns a digest of the files in c that match paths. Two commits have the same fingerprint
// exactly when those files are the same. With no paths, all files count.
func (r *Repo) Fingerprint(ctx context.Context, c change.Commit, paths glob.Set) (string, error) {
	if len(paths) == 0 {
		return r.git.line(ctx, "rev-parse", "--verify", "--end-of-options", string(c)+"^{tree}")
	}
	items, err := r.git.list(ctx, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", string(c))
	hash := sha256.New()
	for _, item := range items {
		if _, path, _ := strings.Cut(item, "\t"); paths.Match(path) {
			fmt.Fprintf(hash, "%s\x00", item)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
