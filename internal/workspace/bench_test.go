package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/workspace"
)

// BenchmarkHandOver is all the git work between the end of one task and the start
// of the task that depends on it, with a merge because the branch has moved. It
// reports the warm Checkout by itself, and as a share of `git worktree add`.
func BenchmarkHandOver(b *testing.B) {
	for name, size := range map[string]struct{ files, refs int }{"20-files": {20, 1}, "12000-files": {12000, 1}, "50000-refs": {20, 50000}} {
		b.Run(name, func(b *testing.B) {
			const branch = "refs/heads/symphony/bench"
			user, ctx := gittest.New(b), b.Context()
			for i := range size.files {
				user.Write(fmt.Sprintf("pkg%d/sub%d/file%d.go", i/100, i/10, i), fmt.Sprintf("%02000d\n", i))
			}
			user.Write("package.json", "{}")
			base := user.Commit("git config gc.auto 0")
			user.Sh("git repack -adq")
			user.Sh(fmt.Sprintf(`{ echo '# pack-refs with: peeled fully-peeled sorted '; seq -f '%s refs/tags/v%%06g' %d; } >.git/packed-refs
				find .git -exec touch -t 202001010000 {} +`, base, size.refs))
			start := time.Now()
			user.Sh("git worktree add -q ../fresh")
			fresh := time.Since(start)

			f, s := newFixture(b, user), setup(user, install)
			h, _ := f.prepare(base, s)
			w, tip := h.Workspace, base
			check(f.repo.MoveRef(ctx, branch, "", tip))
			var checkouts time.Duration
			for i := 0; b.Loop(); i++ {
				check(w.Track(ref, base))
				check(os.WriteFile(filepath.Join(w.Dir, fmt.Sprint("new", i)), []byte("work\n"), 0o644))
				edit := change.Change{Before: base, After: must(w.Save(ctx))}
				w.Release()
				must(f.repo.Diff(ctx, edit))
				landed := must(f.repo.Commit(ctx, must(f.repo.Apply(ctx, tip, edit)).Commit, tip, "feat: work"))
				must(f.repo.CheckedOut(ctx, branch))
				check(f.repo.MoveRef(ctx, branch, tip, landed))
				base, tip = tip, landed

				w = must(f.pool.Acquire(ctx, workspace.ForAgents))
				start := time.Now()
				check(w.Checkout(ctx, base, base))
				checkouts += time.Since(start)
				check(w.Prepare(ctx, s, nil))
			}
			w.Release()
			b.ReportMetric(checkouts.Seconds()*1000/float64(b.N), "checkout-ms")
			b.ReportMetric(checkouts.Seconds()/float64(b.N)/fresh.Seconds(), "checkout/worktree-add")
		})
	}
}
