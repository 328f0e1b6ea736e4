package workspace_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/workspace"
)

func setup(user gittest.Folder, scripts ...string) workspace.Setup {
	s := workspace.Setup{Env: user.Env}
	for _, script := range scripts {
		s.Steps = append(s.Steps, workspace.Step{Run: script})
	}
	return s
}

// prepare holds a prepared workspace, and returns what the steps printed.
func (f fixture) prepare(c change.Commit, s workspace.Setup) (held, string) {
	h := f.hold(c)
	var log strings.Builder
	check(h.Prepare(f.t.Context(), s, &log))
	var printed []string
	for line := range strings.Lines(log.String()) {
		if !strings.HasPrefix(line, "$ ") {
			printed = append(printed, strings.TrimSpace(line))
		}
	}
	return h, strings.Join(printed, " ")
}

const install = "echo install; mkdir -p node_modules/dep; echo 1 >node_modules/dep/index.js"

func TestSetupRepeatsWhenItsInputsChange(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	user.Commit(`mkdir web; touch web/package.json api.schema app.js; echo 'echo script' >web/more.sh; echo .env >.gitignore`)
	f := newFixture(t, user)
	s := setup(user, install, "cd web && sh ./more.sh", "echo generate; touch generated")
	s.Copy, s.Steps[2].Inputs = glob.Set{".env"}, glob.Set{"*.schema"}
	for _, step := range [][2]string{
		{"", "install script generate"},
		{"echo 1 >app.js", ""},
		{"echo 1 >api.schema", "generate"},
		{"echo >>web/more.sh", "script generate"},
		{"echo 1 >web/package.json", "install script generate"},
		{"echo 1 >.env", "install script generate"},
		{"", ""},
	} {
		h, ran := f.prepare(user.Commit(step[0]), s)
		if ran != step[1] {
			t.Errorf("after %q setup ran %q, want %q", step[0], ran, step[1])
		}
		h.Want("cat node_modules/dep/index.js generated; git log -1 --format=%s", "1", "change")
		h.wantChange()
		h.Release()
	}

	c := user.Commit("")
	s.Env = append(s.Env, "NODE_ENV=production")
	h, ran := f.prepare(c, s)
	equal(t, ran, "install script generate")
	h.Release()
	h, _ = f.prepare(c, setup(user))
	h.wantFiles(".gitignore", "api.schema", "app.js", "web", "web/more.sh", "web/package.json")
}

func TestNoChangeToPackagesReachesTheNextHolder(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("echo node_modules >.gitignore")
	f, s := newFixture(t, user), setup(user, install)
	h, _ := f.prepare(c, s)
	for _, step := range [][2]string{
		{"echo 2 >node_modules/dep/index.js", "install"},
		{"cd node_modules/dep; touch -r index.js $HOME/then; echo 2 >index.js; touch -r $HOME/then index.js", "install"},
		{"rm -r node_modules", "install"},
		{"mkdir node_modules/extra; touch node_modules/extra/x node_modules/dep/y", ""},
		{"mkdir node_modules/.cache; touch node_modules/.cache/x", ""},
	} {
		h.Sh(step[0])
		h.Release()
		var ran string
		if h, ran = f.prepare(c, s); ran != step[1] {
			t.Errorf("after %q setup ran %q, want %q", step[0], ran, step[1])
		}
		h.Want("ls node_modules; ls node_modules/dep; cat node_modules/dep/*", "dep", "index.js", "1")
	}
	h.Sh("test -f node_modules/.cache/x")
}

func TestPackagesLinkedFromAStoreStayWarm(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("echo 1 >~/stored")
	f, s := newFixture(t, user), setup(user, "echo link; mkdir node_modules; ln ~/stored node_modules/dep")
	one, _ := f.prepare(c, s)
	f.prepare(c, s)
	one.Release()
	_, ran := f.prepare(c, s)
	equal(t, ran, "")
}

func TestAStepThatChangedAnEarlierOnesFilesTakesItAlong(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("")
	f := newFixture(t, user)
	h, _ := f.prepare(c, setup(user, "echo first", install, "echo patch; echo 2 >>node_modules/dep/index.js"))
	h.Release()
	h, ran := f.prepare(c, setup(user, "echo first", install, "echo other"))
	equal(t, ran, "install other")
	h.Want("cat node_modules/dep/index.js", "1")
}

func TestNothingOfSetupEntersASnapshot(t *testing.T) {
	t.Parallel()
	user, ctx := gittest.New(t), t.Context()
	c := user.Commit("echo 1 | tee lock other doomed; echo .env >.gitignore")
	user.Sh("echo secret | tee .env .token")
	f := newFixture(t, user)
	s := setup(user, install+"; mkdir gen; touch gen/made; git init -q cloned; touch cloned/x; echo setup | tee -a lock >>other; rm doomed")
	s.Copy = glob.Set{".env", ".token"}
	h, _ := f.prepare(c, s)
	equal(t, must(h.Modified(ctx)), nil)
	h.wantChange()

	check(h.Track(ref, c))
	h.Sh("git stash -q; git stash pop -q; rm .gitignore; echo agent | tee -a other .env .token gen/made gen/mine node_modules/extra")
	equal(t, must(h.Modified(ctx)), []string{".gitignore", "other"})
	h.Release()
	check(f.pool.Salvage(ctx, ref))
	user.Want("git diff --name-only main "+ref, ".gitignore", "gen/mine", "other")

	h, _ = f.prepare(c, s)
	h.Release()
	h, ran := f.prepare(c, s)
	equal(t, ran, "install")
	h.Want("cat lock .env", "1", "setup", "secret")
	h.KeepSetupChanges(glob.Set{"lock"})
	h.wantChange("M lock")
}

func TestAFailingStep(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("")
	f, s := newFixture(t, user), setup(user, "touch half; seq 100000; echo no network >&2; exit 3", "touch later")
	for range 2 {
		h := f.hold(c)
		failure, ok := errors.AsType[*workspace.SetupError](h.Prepare(t.Context(), s, nil))
		if !ok || failure.Exit.Code != 3 || !strings.HasSuffix(failure.Output, "100000\nno network\n") || len(failure.Output) > 10000 {
			t.Fatalf("got %v", failure)
		}
		h.wantFiles("half")
		h.wantChange()
		h.Release()
	}

	s = setup(user, "sleep 999")
	s.Timeout = 50 * time.Millisecond
	failure, ok := errors.AsType[*workspace.SetupError](f.hold(c).Prepare(t.Context(), s, nil))
	equal(t, ok && failure.Exit.TimedOut, true)
}

func TestCopy(t *testing.T) {
	t.Parallel()
	user := gittest.New(t)
	c := user.Commit("mkdir web keys; echo tracked >keys/public; printf '.env\nnode_modules\n' >.gitignore")
	user.Sh(`mkdir -p node_modules/dep node_modules/wanted; touch node_modules/dep/.env node_modules/wanted/x web/.env other keys/old
		echo edited >keys/public; echo key >keys/private; chmod 600 keys/private; ln -s private keys/alias
		echo outside >~/env; ln -s ~/env .env`)
	s := workspace.Setup{Copy: glob.Set{"**/.env", "keys", "!keys/old", "node_modules/wanted", "absent"}}
	h, _ := newFixture(t, user).prepare(c, s)
	h.wantFiles(".env", ".gitignore", "keys", "keys/alias", "keys/private", "keys/public",
		"node_modules", "node_modules/wanted", "node_modules/wanted/x", "web", "web/.env")
	h.Want("cat keys/public .env; readlink keys/alias; find keys -perm 600; echo agent >.env; cat ~/env", "tracked", "outside", "private", "keys/private", "outside")
	h.wantChange()
}
