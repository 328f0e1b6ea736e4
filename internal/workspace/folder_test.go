package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/workspace"
)

// fill does what `take` does: it puts the folder's work on top of a commit.
func (f fixture) fill(onto change.Commit, meanwhile func()) (*workspace.Folder, gittest.Folder, error) {
	folder := must(f.pool.Folder(f.t.Context(), workspace.FolderName{Run: "r", Task: "a"}))
	f.t.Cleanup(folder.Release)
	r, files := must(folder.Read(f.t.Context())), onto
	if r.After != "" {
		files = must(f.repo.Apply(f.t.Context(), onto, r.Change)).Commit
	}
	meanwhile()
	err := folder.Fill(f.t.Context(), r, workspace.Contents{Tree: change.Change{Before: onto, After: files}, Known: onto})
	if err == nil {
		err = folder.Prepare(f.t.Context(), workspace.Setup{}, nil)
	}
	return folder, f.user.In(folder.Dir), err
}

func TestFolderUpdateKeepsEveryEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gittest.New(t))
	first := f.user.Commit("echo 1 > a; echo 1 > b; echo 1 > z; mkdir was; echo 1 > was/file; printf 'notes\nhooks\n' > .gitignore")
	second := f.user.Commit("echo 2 > a; echo 2 > z; rm -r was; echo 2 > was; echo 2 > notes; mkdir hooks; echo 2 > hooks/pre-commit; git add -f notes hooks")
	folder, person, err := f.fill(first, func() {})
	check(err)
	folder.Release()
	person.Want("echo mine > new; echo mine > notes; mkdir .git/hooks; ln -s .git/hooks hooks")

	// The update fails halfway, as if it were killed: it cannot set the ignored files aside.
	obstacle := filepath.Join(filepath.Dir(folder.Dir), "set-aside")
	check(os.WriteFile(obstacle, nil, 0o600))
	folder, _, err = f.fill(second, func() { person.Want("echo during > b") })
	wantError(t, err, "set-aside")
	folder.Release()
	person.Want("cat a z; echo after >> new", "2", "1")
	check(os.Remove(obstacle))

	folder, _, err = f.fill(second, func() {})
	check(err)
	person.Want("cat a z was notes hooks/pre-commit b new", "2", "2", "2", "2", "2", "during", "mine", "after")
	person.Want("git status --porcelain; git rev-parse HEAD; ls .git/hooks; cat ../set-aside/*/notes", " M b", "?? new", string(second), "mine")
	equal(t, must(f.repo.Changed(t.Context(), must(folder.Read(t.Context())).Change)), []string{"b", "new"})
}

func TestPersonsGitRunsNoFilterThatAnAgentWrote(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	user.Commit("echo cat > filter.sh; echo 1 > a.txt")
	agents := user.Commit("echo 'touch \"$HOME/escaped\"; cat' > filter.sh; echo '*.txt filter=mine' > .gitattributes")
	user.Want("git checkout -q HEAD~ && git config filter.mine.clean 'sh filter.sh' && git config filter.mine.required true && git config filter.mine.smudge cat")
	_, person, err := newFixture(t, user).fill(agents, func() {})
	check(err)
	person.Want(`echo 2 > a.txt; git commit -qam edit; git show HEAD:a.txt; test ! -e "$HOME/escaped"`, "2")
}

func TestFolderTellsOfWorkBesideItsFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gittest.New(t))
	folder, person, err := f.fill(f.user.Commit("echo 1 > a.go; echo local.go > .gitignore"), func() {})
	check(err)
	equal(t, must(folder.Unsubmitted(t.Context())), "")
	person.Want("git switch -qc idea; echo 2 > a.go; git commit -qam idea; git switch -q -; echo 3 > a.go; git stash -q; echo 'package a' > local.go")
	equal(t, must(folder.Unsubmitted(t.Context())), "git's stash, the branch idea, the ignored local.go")
}

func TestFolderUpdateFollowsASubmodule(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gittest.New(t))
	library := gittest.New(t)
	library.Commit("echo 1 > lib.txt")
	first := f.user.Commit("git -c protocol.file.allow=always submodule add -q '" + library.Dir + "' lib")
	second := f.user.Commit("(cd lib && echo 2 > lib.txt && git -c user.name=a -c user.email=a@b commit -qam two)")
	folder, person, err := f.fill(first, func() {})
	check(err)
	folder.Release()

	person.Want("echo mine > lib/lib.txt")
	folder, _, err = f.fill(second, func() {})
	wantError(t, err, "you have changes inside lib")
	folder.Release()
	person.Want("cat lib/lib.txt; git -C lib checkout -q lib.txt", "mine")

	_, _, err = f.fill(second, func() {})
	check(err)
	person.Want("cat lib/lib.txt; git status --porcelain", "2")
}

func TestFolderKeepsEditsThatAreMadeDuringSetup(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gittest.New(t))
	base := f.user.Commit("echo 1 > code; echo 1 > lock; echo ignored > .gitignore")
	folder := must(f.pool.Folder(t.Context(), workspace.FolderName{Run: "r", Task: "a"}))
	defer folder.Release()
	setUp := func(command string) []string {
		check(folder.Prepare(t.Context(), workspace.Setup{Env: os.Environ(), Steps: []workspace.Step{{Run: command}}}, nil))
		return must(f.repo.Changed(t.Context(), must(folder.Read(t.Context())).Change))
	}
	check(folder.Fill(t.Context(), workspace.Reading{}, workspace.Contents{Tree: change.Change{Before: base, After: base}, Known: base}))
	equal(t, len(setUp("echo 2 > lock; echo 2 > generated")), 0)

	// The folder cannot tell who writes a file, so the step also stands in for the person.
	equal(t, setUp("echo 3 > lock; echo 3 > generated; touch ignored; mkdir node_modules; touch node_modules/index.js; "+
		"echo mine > code; mkdir new; echo mine > new/file"), []string{"code", "new/file"})
}
