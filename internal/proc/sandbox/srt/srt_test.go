package srt_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/pinned"
	"github.com/symphony/symphony/internal/proc/sandbox/srt"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func installed(t *testing.T) *srt.Runtime {
	t.Helper()
	tooltest.Need(t, "sandbox-runtime")
	home := t.TempDir()
	check(t, os.MkdirAll(filepath.Dir(srt.Package.Dir(home)), 0o700))
	check(t, os.Symlink(filepath.Join(os.Getenv("SYMPHONY_TEST_AGENTS"), "sandbox-runtime"), srt.Package.Dir(home)))
	r, err := srt.Find(home, proc.Named(os.Environ(), "PATH"))
	check(t, err)
	return r
}

// run runs a command in dir, which it may write to, and returns its output.
func run(t *testing.T, dir string, p srt.Policy, c proc.Command) (string, proc.Exit) {
	t.Helper()
	var output strings.Builder
	c.Dir, c.Stdout, c.Stderr, c.Env = dir, &output, &output, append([]string{"PATH=/usr/bin:/bin"}, c.Env...)
	p.Read, p.Write = append(p.Read, "/usr", "/etc", "/bin", "/lib", "/lib64", "/System", "/private/etc", "/private/var/select"), append(p.Write, dir)
	c, release, err := installed(t).Enclose(c, p)
	check(t, err)
	defer release()
	exit, err := proc.Run(t.Context(), c)
	check(t, err)
	return output.String(), exit
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return dir
}

func TestACommandKeepsItsArgumentsVariablesInputAndExitCode(t *testing.T) {
	dir := tempDir(t)
	output, exit := run(t, dir, srt.Policy{}, proc.Command{
		Place: proc.Place{Env: []string{"NODE_OPTIONS=--no-such-option", "TMPDIR=/mine"}}, Stdin: strings.NewReader("input\n"),
		Args: append(proc.Shell(`printf '[%s]' "$@"; pwd; echo "$NODE_OPTIONS $TMPDIR $HTTP_PROXY"; cat; exit 7`), "sh", "", "it's $HOME!", "a\nb", "\xff"),
	})
	if want := "[][it's $HOME!][a\nb][\xff]" + dir + "\n--no-such-option /mine \ninput\n"; output != want || exit.Code != 7 {
		t.Errorf("got %q and %v, want %q and 7", output, exit, want)
	}
}

func TestACommandThatASignalEndsHasFailed(t *testing.T) {
	if output, exit := run(t, tempDir(t), srt.Policy{}, proc.Command{Args: proc.Shell("kill -TERM $$")}); exit.Code != 128+15 {
		t.Errorf("got %v: %s", exit, output)
	}
}

func TestFilesAreDeniedUnlessListed(t *testing.T) {
	root := tempDir(t)
	for _, name := range []string{"outside/f", "t[o]ol/f", "tool/f", "t[o]ol/login/f", "t[o]ol/login/public/f", "work/f", "work/settings/f", "work/.vscode/f", "work/.git/hooks/f"} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(root, name), []byte(name+"\n"), 0o600))
	}
	p := srt.Policy{Read: []string{root + "/t[o]ol", root + "/t[o]ol/login/public", root + "/work/settings"}, Hide: []string{root + "/t[o]ol/login"}}
	const script = `exec 2>/dev/null; ls -A; cd ..; set -f
		for f in outside/f t[o]ol/f tool/f t[o]ol/login/f t[o]ol/login/public/f work/f work/settings/f work/.vscode/f work/.git/hooks/f; do cat $f; echo changed > $f; done`
	output, _ := run(t, root+"/work", p, proc.Command{Args: proc.Shell(script)})
	if want := ".git\n.vscode\nf\nsettings\nt[o]ol/f\nt[o]ol/login/public/f\nwork/f\nwork/settings/f\nwork/.vscode/f\nwork/.git/hooks/f\n"; output != want {
		t.Errorf("it read %q, want %q", output, want)
	}
	var changed []string
	check(t, filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); string(text) == "changed\n" {
			changed = append(changed, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	if got, want := fmt.Sprint(changed), "[work/.git/hooks/f work/.vscode/f work/f]"; got != want {
		t.Errorf("it changed %s, want %s", got, want)
	}
}

func TestOnlyWhatIsServedCanBeReached(t *testing.T) {
	if tooltest.Need(t, "curl"); runtime.GOOS != "linux" {
		t.Skip("only on Linux does a command have a loopback of its own")
	}
	serve := func(answer string) func(net.Listener) {
		return func(l net.Listener) {
			t.Cleanup(func() { l.Close() })
			go func() {
				_ = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, answer) }))
			}()
		}
	}
	listen := func(network, address, answer string) string {
		l, err := net.Listen(network, address)
		check(t, err)
		serve(answer)(l)
		return l.Addr().String()
	}
	sockets := tempDir(t)
	machine, listed, other := listen("tcp", "127.0.0.1:0", "machine"), listen("unix", sockets+"/a", "listed"), listen("unix", sockets+"/b", "other")
	served := listen("tcp", "127.0.0.1:0", "the machine's at the served address")
	p := srt.Policy{Sockets: []string{listed}, Serve: map[netip.AddrPort]func(net.Listener){netip.MustParseAddrPort(served): serve("served")}}
	c := proc.Command{Args: append(proc.Shell(`curl -s $1; curl -s $2; curl -s --unix-socket $3 x; curl -s --unix-socket $4 x`), "sh", machine, served, listed, other)}
	if output, _ := run(t, tempDir(t), p, c); output != "served\nlisted\n" {
		t.Errorf("it reached %q", output)
	}
	p.OpenNetwork, p.Serve = true, nil
	if output, _ := run(t, tempDir(t), p, c); output != "machine\nthe machine's at the served address\nlisted\n" {
		t.Errorf("with an open network it reached %q", output)
	}
}

func TestThePinnedRuntimeIsTheTestedOne(t *testing.T) {
	script, err := os.ReadFile("../../../../.ci/install-agents")
	check(t, err)
	_, err = srt.Find(t.TempDir(), nil)
	if missing, ok := errors.AsType[*pinned.Missing](err); !ok || !strings.Contains(string(script), missing.Name+"@"+missing.Version+" ") {
		t.Errorf(".ci/install-agents does not install what is missing: %v", err)
	}
}

// The launcher passes settings to the library unchecked, since its schema has no way to leave the network open.
func TestTheSettingsFitTheRuntimesSchema(t *testing.T) {
	r, dir := installed(t), tempDir(t)
	c, release, err := r.Enclose(proc.Command{Args: proc.Shell("true")}, srt.Policy{Read: []string{"/usr"}, Write: []string{dir}, Hide: []string{"/usr/share"}})
	check(t, err)
	defer release()
	const script = `const { library, settings } = require("./launch.json");
		import(library).then((m) => require("assert").deepStrictEqual(m.SandboxRuntimeConfigSchema.parse(settings), settings))`
	var output strings.Builder
	c.Args, c.Stderr = []string{c.Args[0], "-e", script}, &output
	if exit, err := proc.Run(t.Context(), c); err != nil || !exit.OK() {
		t.Errorf("%v, %v: %s", exit, err, &output)
	}
}
