package workspace_test

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc/tooltest"
	"github.com/symphony/symphony/internal/workspace"
)

func TestRepositoriesAsPeopleHaveThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ init, clone string }{
		"shallow":         {"", `git clone -q --depth 1 "file://$PWD" ../clone`},
		"without blobs":   {"", `git clone -q --filter=blob:none --sparse "file://$PWD" ../clone`},
		"without trees":   {"", `git clone -q --filter=tree:0 --no-checkout -o upstream "file://$PWD" ../clone`},
		"sparse":          {"", `git clone -q . ../clone; cd ../clone; git sparse-checkout set --sparse-index other; git config core.sparseCheckout true`},
		"SHA-256":         {"--object-format=sha256", `git clone -q . ../clone`},
		"linked worktree": {"", `git clone -q --bare . ../bare; git -C ../bare worktree add -q ../clone`},
		"separate .git":   {"", `git clone -q --separate-git-dir ../store . ../clone`},
		"borrowing":       {"", `git clone -q --shared . ../clone`},
		"tuned":           {"", `git clone -q -c feature.manyFiles=true -c core.splitIndex=true -c core.ignoreStat=true -c core.fileMode=false . ../clone`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin, ctx := gittest.New(t, c.init), t.Context()
			origin.Commit("mkdir dir; echo 0 >dir/café.txt; git config uploadpack.allowFilter true")
			base := origin.Commit("seq 5 >dir/café.txt; touch top")
			origin.Sh(c.clone)
			user := origin.In("../clone")
			f, before := newFixture(t, user), user.UserState()

			h := f.hold(base)
			h.wantFiles("dir", "dir/café.txt", "top")
			h.Want("git log --format=%H | head -1; git log >/dev/null; git status --porcelain", string(base))
			h.Sh("seq 6 >dir/café.txt; chmod +x top; git commit -qam work; git init -q new; touch new/x")
			one := h.wantChange("M dir/café.txt", "A new/x", "M top")
			check(h.Checkout(ctx, base, base))
			h.Sh("seq 0 5 >dir/café.txt")
			merged := must(f.repo.Apply(ctx, one, change.Change{Before: base, After: h.wantChange("M dir/café.txt")}))
			check(h.Checkout(ctx, base, must(f.repo.Restore(ctx, merged.Commit, base, []string{"new"}))))
			h.Want("xargs <dir/café.txt; git status --porcelain", "0 1 2 3 4 5 6", " M dir/café.txt", " M top")
			equal(t, user.UserState(), before)
		})
	}
}

func TestLineEndings(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	user.Commit(`printf '1\n' >lf; printf '1\r\n' >old.txt`)
	// Git calls old.txt modified in every checkout of this commit.
	user.Sh(`echo '*.txt text' >.gitattributes; git add .gitattributes; git commit -qm normalise
		printf '[core]\nautocrlf = true\nsafecrlf = true\n' >~/work; git config --global "includeIf.gitdir:$PWD/.path" ~/work`)
	h := newFixture(t, user).hold(change.Commit(user.Sh("git rev-parse HEAD")))
	h.Want("cat lf", "1\r")
	equal(t, must(h.Modified(t.Context())), nil)
	h.Sh(`printf '2\r\n' >>lf; printf '3\n' >new`)
	user.Want("git cat-file blob "+string(h.wantChange("M lf", "A new"))+":lf", "1", "2")
}

func TestAFilterWithAKeyInTheGitDirectory(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit(`mkdir .git/git-crypt; echo n-za-m >.git/git-crypt/key; git config filter.cipher.required true
		for way in clean smudge; do git config filter.cipher.$way 'tr a-z "$(cat "$(git rev-parse --git-dir)/git-crypt/key")"'; done
		echo '*.secret filter=cipher' >.gitattributes; echo old >a.secret`)
	h := newFixture(t, user).hold(c)
	h.Want("cat a.secret; echo new >a.secret; git stash -q; git stash pop -q", "old")
	user.Want("git cat-file blob "+string(h.wantChange("M a.secret"))+":a.secret", "arj")
}

func TestLFS(t *testing.T) {
	t.Parallel()
	tooltest.Need(t, "git-lfs")
	origin := gittest.New(t)
	base := origin.Commit("git lfs install --skip-repo; git lfs track '*.bin'; echo large >a.bin")
	// This clone has yet to fetch the file's content.
	origin.Sh(`git clone -q --no-checkout "file://$PWD" ../clone`)
	user := origin.In("../clone")
	f, before := newFixture(t, user), user.UserState()

	h := f.hold(base)
	h.Want("cat a.bin; git status --porcelain", "large")
	h.Sh("echo larger >b.bin; git add b.bin; git commit -qm add; echo largest >c.bin")
	c := string(h.wantChange("A b.bin", "A c.bin"))
	h.Release()
	equal(t, must(f.pool.Clean(t.Context())).Removed, 1)
	equal(t, user.UserState(), before)
	user.Want("git cat-file blob "+c+":b.bin | grep -c '^oid sha256:'; git checkout -q "+c+"; cat b.bin c.bin", "1", "larger", "largest")
}

// withSubmodules returns a repository with the submodule vendor/lib, which has the submodule deep.
func withSubmodules(t *testing.T) (gittest.Folder, change.Commit) {
	user := gittest.New(t)
	user.Sh("git init -q ../deep; git init -q ../lib")
	user.In("../deep").Commit("echo deep >d")
	user.In("../lib").Commit("echo 1 | tee l m; echo '*.o' >.gitignore; git submodule add ../deep")
	c := user.Commit("touch top; git submodule add --name named ../lib vendor/lib; git submodule update --init --recursive")
	user.Sh("mv ../lib ../lib.gone; mv ../deep ../deep.gone")
	return user, c
}

func TestSubmodulesArePresent(t *testing.T) {
	t.Parallel()
	user, first := withSubmodules(t)
	user.In("vendor/lib").Commit("echo 2 >l")
	second := user.Commit("")
	f, before := newFixture(t, user), user.UserState()

	h := f.hold(first)
	h.Want("git submodule -q update --init --recursive; cat vendor/lib/l vendor/lib/deep/d; git status --porcelain", "1", "deep")
	h.Sh("touch vendor/lib/built.o; echo '[broken' >vendor/lib/.git/config; rm -rf vendor/lib/deep/.git")
	h.wantChange()
	equal(t, h.SubmoduleChanges(), nil)
	equal(t, h.Notices(), nil)

	check(h.Checkout(t.Context(), second, second))
	h.Want("cat vendor/lib/l; ls vendor/lib; git status --porcelain; echo 3 >vendor/lib/deep/d", "2", "deep", "l", "m")
	equal(t, must(h.Modified(t.Context())), []string{"vendor/lib/deep/d"})

	check(h.Checkout(t.Context(), first, first))
	h.Sh("rm -rf vendor")
	removed := h.wantChange("D vendor/lib")
	check(h.Checkout(t.Context(), first, first))
	check(h.Checkout(t.Context(), removed, removed))
	h.wantFiles(".gitmodules", "top")
	equal(t, user.UserState(), before)
}

func TestWorkInASubmoduleIsKept(t *testing.T) {
	t.Parallel()
	user, c := withSubmodules(t)
	f, ctx := newFixture(t, user), t.Context()
	submodules := []string{"vendor/lib", "vendor/lib/deep"}
	h := f.hold(c)
	check(h.Track(ref, c))
	h.Sh("echo 1 >top; cd vendor/lib; echo 2 >l; git commit -qam work; rm m; echo 3 >deep/new")
	h.wantChange("M top")
	equal(t, h.SubmoduleChanges(), submodules)
	h.Release()

	check(f.pool.Salvage(ctx, ref))
	equal(t, must(f.pool.SubmoduleChanges(ctx, ref)), submodules)
	sibling := workspace.SubmodulesRef(ref)
	user.Want("git diff --name-only main "+ref, "top")
	user.Want("git grep . "+sibling+":vendor/lib -- l m deep | cut -d: -f3-", "deep/d:deep", "deep/new:3", "l:2")

	h = f.hold(c)
	check(h.Track(ref, c))
	must(h.Save(ctx))
	equal(t, must(f.pool.SubmoduleChanges(ctx, ref)), nil)

	h.Sh(`git submodule -q add "$HOME/deep.gone" added`)
	h.wantChange("M .gitmodules", "A added/d")
	equal(t, h.SubmoduleChanges(), []string{"added"})
}

func TestSubmodulesThatTheUserLacks(t *testing.T) {
	t.Parallel()
	origin, c := withSubmodules(t)
	origin.Sh("git clone -q . ../clone")
	user := origin.In("../clone")
	h := newFixture(t, user).hold(c)
	h.wantFiles(".gitmodules", "top", "vendor", "vendor/lib")
	equal(t, len(h.Notices()), 1)
	check(h.Track(ref, c))
	h.Sh("echo 1 >vendor/lib/new")
	must(h.Save(t.Context()))
	equal(t, h.SubmoduleChanges(), []string{"vendor/lib"})
	user.Want("git show "+workspace.SubmodulesRef(ref)+":vendor/lib/new", "1")

	ahead := change.Commit(origin.Sh("git update-index --cacheinfo 160000,$(git rev-parse HEAD),vendor/lib; git commit-tree -m ahead $(git write-tree)"))
	wantError(t, newFixture(t, origin).hold(c).Checkout(t.Context(), ahead, ahead), "git submodule update")
}

func TestCheckoutFetchesByTheSettingsOfTheUsersOwnFolder(t *testing.T) {
	origin := gittest.New(t)
	c := origin.Commit("echo content >a; git config uploadpack.allowFilter true")
	origin.Sh(`git clone -q --no-checkout --filter=blob:none "file://$PWD" ~/work; git -C ~/work remote set-url origin alias:
		git config -f ~/for-work "url.file://$PWD.insteadOf" alias:; git config --global 'includeIf.gitdir:~/work/.path' ~/for-work`)
	newFixture(t, origin.In(strings.TrimSpace(origin.Sh("echo ~/work")))).hold(c).Want("cat a", "content")
}
