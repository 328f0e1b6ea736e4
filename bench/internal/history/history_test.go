package history

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/symphony/symphony/bench/internal/lab"
	"github.com/symphony/symphony/internal/cli"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/plan"
)

// In a lab, the test's binary is Symphony's.
func TestMain(m *testing.M) {
	if os.Getenv("LAB") != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

func instant() time.Duration { return 0 }

func read(t *testing.T, repo string, n int) *History {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	l, err := lab.New(self)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close(new(error)) })
	h, err := Read(t.Context(), l, repo, n)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestAnAwkwardHistoryEndsOnItsOwnTree(t *testing.T) {
	repo := gittest.New(t)
	for _, script := range []string{
		`mkdir src old; seq 50 >src/a; seq 9 >old/b; echo x >swap; echo '*.log' >.gitignore; echo 'not: [settings' >symphony.yaml`,
		``,
		`git mv src/a src/moved; chmod +x old/b; ln -s src link; printf '\0\1\377' >binary`,
		`rm swap link; mkdir swap link; echo y >swap/inner; echo y >link/inner`,
		`git switch -qc side; echo side >side; git add side; git commit -qm side; git switch -q main; git merge -q --no-ff --no-commit side`,
		`rm -r swap; ln -s nowhere swap; printf '\0\2' >binary`,
		`for name in '!x' '[id] *.{a,b}' ':(top)?' '-n' 'back\slash' ' café ' "$(printf 'new\nline')"; do echo z >"./$name"; done`,
		`git mv old new; printf 'package p\nfunc f() { for range 2 { db.Exec("DELETE FROM t") } }\n' >loop.go`,
		`mkdir old; echo late | tee old/c >>new/b`, // It must follow the rename, or git would move old/c along with its folder.
		`mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml`,
		`printf 'dos\r\n' >dos.txt; git add dos.txt; echo '*.txt text' >.gitattributes; git update-index --assume-unchanged dos.txt`,
		`echo kept >kept.log; git add -f kept.log; echo early >early.tmp; echo 1 >ordinary`,
		`echo '*.tmp' >>.gitignore; echo more >>kept.log`,
		`printf '%s ours\n=======\n%s theirs\n' '<<<<<<<' '>>>>>>>' >fixture; echo 2 >ordinary`,
		`mkdir lib; git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),lib"; mkdir vendored; echo v >vendored/v`,
		`git rm -qr vendored; mkdir vendored; for path in lib vendored; do git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),$path"; done`,
	} {
		repo.Commit(script)
	}
	const everything = "find . -exec ls -ld {} + | sort"
	before := repo.Sh(everything)

	r, err := read(t, filepath.Join(repo.Dir, "src"), 100).Replay(t.Context(), 4, instant)
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Verdict(); err != nil || r.Tree != repo.Sh("git rev-parse HEAD^{tree}") {
		t.Errorf("against the tree %s: %v", r.Tree, err)
	}
	if len(r.Tasks) != 16 || r.Attempts != 16 || r.Approvals != 2 {
		t.Errorf("%d tasks took %d attempts and %d approvals, and were sent back for %v", len(r.Tasks), r.Attempts, r.Approvals, r.Repeated)
	}
	want := map[string]Reason{
		"kept.log": Ignored, "early.tmp": Ignored, "fixture": Markers, "lib": Submodule, "vendored": Submodule, "vendored/v": Entangled,
	}
	if !maps.Equal(r.SetAside, want) {
		t.Errorf("set aside %v, want %v", r.SetAside, want)
	}
	if repo.Sh(everything) != before {
		t.Error("the repository has changed")
	}
}

func TestTasksThatSymphonyAddsChangeNothing(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(`mkdir a b; for p in a b; do echo "{\"name\": \"$p\"}" >$p/package.json; done`)
	repo.Commit(`echo '{"name": "a", "dependencies": {"left-pad": "1.0.0"}}' >a/package.json`)
	repo.Commit(`echo '{"name": "b", "dependencies": {"left-pad": "2.0.0"}}' >b/package.json`)
	r, err := read(t, repo.Dir, 2).Replay(t.Context(), 2, instant)
	if err != nil || r.Verdict() != nil || r.Added.String() != "1 (libraries 1)" {
		t.Errorf("with %v added tasks, %q differ: %v", r.Added, r.Differing, err)
	}
}

func TestAWrongTreeIsNoticed(t *testing.T) {
	repo := gittest.New(t)
	for _, script := range []string{"echo 1 >a", "echo 2 >b", "echo 3 >c"} {
		repo.Commit(script)
	}
	h := read(t, repo.Dir, 2)
	h.commits = h.commits[1:]
	r, err := h.Replay(t.Context(), 1, instant)
	if err != nil || r.Verdict() == nil || !slices.Equal(r.Differing, []string{"b"}) {
		t.Errorf("with a commit left out, %q differ: %v", r.Differing, err)
	}
}

func TestATaskFollowsThoseThatShareItsPaths(t *testing.T) {
	steps := []struct {
		paths   []string
		follows []plan.ID
	}{
		{[]string{"a", "d/x"}, nil},
		{[]string{"d/y", "ab"}, nil},
		{[]string{"a/inner"}, []plan.ID{"1-"}},
		{[]string{"d"}, []plan.ID{"1-", "2-"}},
		{[]string{"a/inner", "aside"}, []plan.ID{"1-", "3-"}},
		{[]string{"aside", "\xff"}, nil},
		{[]string{"\xff"}, []plan.ID{"6-"}},
	}
	commits := make([]commit, len(steps))
	for i, step := range steps {
		for _, name := range step.paths {
			commits[i].changes = append(commits[i].changes, change{path: name})
		}
	}
	for i, task := range tasks(commits, setAside{"aside": Ignored}, instant) {
		if !slices.Equal(task.DependsOn, steps[i].follows) {
			t.Errorf("the task for %q follows %v, want %v", steps[i].paths, task.DependsOn, steps[i].follows)
		}
	}
}
