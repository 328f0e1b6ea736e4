package workspace_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/workspace"
)

const holderVariable = "WORKSPACE_TEST_HOME"

// holdUntilKilled plays a Symphony whose agent writes one file at once, and
// another as it is being stopped.
func holdUntilKilled(home string) {
	ctx := context.Background()
	repo := must(git.Open(ctx, ".", os.Environ()))
	c := must(repo.Resolve(ctx, "HEAD"))
	w := must(must(workspace.NewPool(repo, home)).Acquire(ctx, workspace.ForAgents))
	check(w.Checkout(ctx, c, c))
	check(w.Track(ref, c))
	agent := proc.Shell("trap 'touch last; exit' TERM; touch first; echo working; sleep 999 & wait")
	must(proc.Run(ctx, proc.Command{Place: w.Place(os.Environ()), Args: agent, Stdout: os.Stdout}))
	os.Exit(1)
}

func TestWorkOutlivesAKill(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	c := user.Commit("")
	f := newFixture(t, user)
	holder := exec.CommandContext(ctx, must(os.Executable()))
	holder.Dir, holder.Env, holder.Stderr = user.Dir, user.Env, os.Stderr
	holder.Env = append(holder.Env, holderVariable+"="+f.home)
	out := must(holder.StdoutPipe())
	check(holder.Start())
	equal(t, must(bufio.NewReader(out).ReadString('\n')), "working\n")

	cleaned := must(f.pool.Clean(ctx))
	equal(t, cleaned, workspace.Cleaned{Kept: []workspace.Kept{{Dir: cleaned.Kept[0].Dir, Reason: "in use"}}})
	check(f.pool.Salvage(ctx, "refs/symphony/another"))

	check(holder.Process.Kill())
	wantError(t, holder.Wait(), "killed")
	check(f.pool.Salvage(ctx, ref))
	user.Want("git rev-parse "+ref+"^; git ls-tree --name-only "+ref, string(c), "first", "last")
	equal(t, f.hold(c).Workspace.Dir, cleaned.Kept[0].Dir)
}

// abandon leaves a workspace tracked, as a kill would.
func (f fixture) abandon(script string) held {
	h := f.hold(must(f.repo.Resolve(f.t.Context(), "HEAD")))
	check(h.Track(ref, h.base))
	h.Sh(script)
	h.Release()
	return h
}

func TestAbandonedWorkIsSavedBeforeReuseOrRemoval(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	c := user.Commit("")
	f := newFixture(t, user)
	abandoned := f.abandon("touch one")
	next := f.hold(c)
	equal(t, next.Workspace.Dir, abandoned.Workspace.Dir)
	user.Want("git ls-tree --name-only "+ref, "one")
	next.Release()

	f.abandon("touch two")
	cleaned := must(f.pool.Clean(ctx))
	equal(t, cleaned, workspace.Cleaned{Removed: 1, Saved: []workspace.Saved{{Ref: ref, Commit: must(f.repo.Ref(ctx, ref)), Files: []string{"two"}}}})
	user.Want("git for-each-ref --format='%(refname)' refs/symphony; find ../state* -name files", ref)
	equal(t, must(f.pool.Clean(ctx)), workspace.Cleaned{})
}

func TestWorkThatCannotBeSavedStays(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ cause, fix string }{
		"ref":    {"git update-ref refs/symphony/run HEAD", "git update-ref -d refs/symphony/run"},
		"filter": {"git config filter.x.required true; git config filter.x.clean false; echo 'work filter=x' >.git/info/attributes", "rm .git/info/attributes"},
		"claim":  {"cd ../state*/workspaces/*/1; mv claim good; echo junk >claim", "cd ../state*/workspaces/*/1; mv good claim"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user, ctx := gittest.New(t), t.Context()
			c := user.Commit("")
			f := newFixture(t, user)
			abandoned := f.abandon("echo precious >work")
			user.Sh(fault.cause)

			next := f.hold(c)
			next.Release()
			cleaned := must(f.pool.Clean(ctx))
			equal(t, cleaned.Removed, 1)
			equal(t, cleaned.Kept[0].Dir, abandoned.Workspace.Dir)
			abandoned.Want("cat work", "precious")

			user.Sh(fault.fix)
			check(f.pool.Salvage(ctx, ref))
			user.Want("git show "+ref+":work", "precious")
		})
	}
}

func TestThePoolIsAsLargeAsItsBusiestMoment(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("touch a")
	f := newFixture(t, user)
	var group sync.WaitGroup
	for i := range 3 {
		group.Go(func() {
			for j := range 4 {
				h, name := f.hold(c), fmt.Sprintf("file%d-%d", i, j)
				h.Sh("touch " + name)
				h.wantChange("A " + name)
				h.Release()
			}
		})
	}
	group.Wait()
	if n := must(f.pool.Clean(t.Context())).Removed; n < 1 || n > 3 {
		t.Errorf("three holders made %d workspaces", n)
	}
}

func TestEachWorkspaceHasItsOwnPorts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gittest.New(t))
	pools := []*workspace.Pool{f.pool, must(workspace.NewPool(gittest.New(t).Open(), f.home))}
	taken := map[int]bool{}
	acquire := func(pool *workspace.Pool) (*workspace.Workspace, string) {
		w := must(pool.Acquire(t.Context(), workspace.ForAgents))
		t.Cleanup(w.Release)
		port, _ := proc.LookupEnv("PORT", w.Place([]string{"PORT=3000"}).Env)
		ports, _ := proc.LookupEnv("SYMPHONY_PORTS", w.Place(nil).Env)
		first := must(strconv.Atoi(port))
		equal(t, ports, fmt.Sprintf("%d-%d", first, first+19))
		for p := first; p < first+20; p++ {
			equal(t, taken[p], false)
			taken[p] = true
		}
		return w, port
	}
	w, port := acquire(f.pool)
	w.Release()
	server := must(net.Listen("tcp", "127.0.0.1:"+port))
	defer server.Close()
	// Enough that some prefer the same range.
	for i := range 80 {
		acquire(pools[i%2])
	}
}

func TestTempIsShortAndGoesWithItsHolder(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("")
	f := newFixture(t, user)
	first := f.hold(c)
	if added := len(first.Temp) - len(filepath.Clean(os.TempDir())); added > 20 {
		t.Errorf("%q leaves no room for a socket", first.Temp)
	}
	first.Release()
	user.Sh("test ! -e " + first.Temp)

	second := f.hold(c)
	first.Release()
	second.Sh(`test -d "$TMPDIR"`)
}
