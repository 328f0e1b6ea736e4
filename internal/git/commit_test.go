package git_test

import (
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

func TestCommitIsTheUsersOrSaysItIsNot(t *testing.T) {
	t.Parallel()
	f := gittest.New(t)
	a, b := f.Commit("touch a"), f.Commit("touch b")
	for _, c := range []struct {
		script, who string
		fallback    bool
	}{
		{"", "Ada <ada@example.com>", false},
		{"git config --global --unset user.email", "Ada <symphony@localhost>", true},
		{"git config --global --unset user.name", "Symphony <symphony@localhost>", true},
	} {
		f.Sh(c.script)
		repo := f.Open()
		who, fallback := repo.Author()
		equal(t, who, c.who)
		equal(t, fallback, c.fallback)
		made := string(must(repo.Commit(t.Context(), b, a, "--help 修复\x00\n\n# kept\n\n")))
		f.Want("git log -1 --format='%an <%ae>%n%cn <%ce>%n%P%n%B' "+made+"; git diff main "+made, c.who, c.who, string(a), "--help 修复", "", "# kept", "")
	}
}

func TestHooksNeverRun(t *testing.T) {
	t.Parallel()
	f, ctx := gittest.New(t), t.Context()
	a, b := f.Commit("touch a"), f.Commit("touch b")
	f.Sh(`mkdir -p .git/hooks
		for hook in pre-commit commit-msg post-commit reference-transaction post-index-change watcher; do
			printf '#!/bin/sh\necho $0 >>"$HOME/ran"; exit 1' >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done
		git config core.fsmonitor .git/hooks/watcher; touch ~/ran`)
	repo := f.Open()
	must(repo.Dirty(ctx, ""))
	must(repo.Restore(ctx, b, a, []string{"b"}))
	check(repo.MoveRef(ctx, branch, "", must(repo.Commit(ctx, b, a, "message"))))
	f.Want("cat ~/ran")
}

func TestSigning(t *testing.T) {
	tooltest.Need(t, "ssh-keygen")
	f, ctx := gittest.New(t), t.Context()
	a, b := f.Commit("touch a"), f.Commit("touch b")
	signed := func(c change.Commit) bool { return f.Sh("git cat-file commit "+string(c)+" | sed -n /^gpgsig/p") != "" }
	equal(t, signed(must(f.Open().Commit(ctx, b, a, "message"))), false)

	f.Sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key
		git config commit.gpgsign yes; git config gpg.format ssh; git config user.signingkey ~/key`)
	equal(t, signed(must(f.Open().Commit(ctx, b, a, "message"))), true)
	equal(t, signed(must(f.Open().Apply(ctx, a, change.Change{Before: a, After: b})).Commit), false)

	git.SetSigningTimeout(t, 500*time.Millisecond)
	for signer, want := range map[string]string{"echo no such key >&2; exit 1": "no such key", "sleep 999": "no answer", "read pin </dev/tty": "/dev/tty"} {
		f.Write("../signer", "#!/bin/sh -e\n"+signer)
		f.Sh("chmod +x ~/signer; git config gpg.ssh.program ~/signer")
		c, err := f.Open().Commit(ctx, b, a, "message")
		equal(t, c, "")
		wantError(t, err, want)
		wantError(t, err, "git config commit.gpgsign false")
	}
}
