package main

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"symphony": main}) }

// TestScripts runs testdata/script through the binary, over real git. See the README there.
func TestScripts(t *testing.T) {
	path := pathWithoutAgents(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "..", "testdata", "script"),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Values[skipKey{}] = env.T()
			env.Setenv("PATH", path)
			env.Setenv("HOME", home)
			env.Setenv("SYMPHONY_HOME", filepath.Join(home, "symphony"))
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Setenv("GOCACHE", string(goCache[:len(goCache)-1]))
			return errors.Join(os.Mkdir(home, 0o700), os.WriteFile(filepath.Join(home, ".gitconfig"),
				[]byte("[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n"), 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"repo": repo, "exits": exits, "until": until, "needs": needs},
	})
}

var agentProgram = regexp.MustCompile(`^(claude|codex|gemini|opencode|gh$)`)

// pathWithoutAgents returns a PATH with all of this machine's programs but its
// coding agents, which Symphony would otherwise find and spend money on.
func pathWithoutAgents(t *testing.T) string {
	bin := t.TempDir()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if !agentProgram.MatchString(e.Name()) {
				_ = os.Symlink(filepath.Join(dir, e.Name()), filepath.Join(bin, e.Name())) // The first of a name wins.
			}
		}
	}
	return bin
}

// repo [DIR] makes DIR, by default "repo", a repository with one commit of its files, and enters it.
func repo(ts *testscript.TestScript, _ bool, args []string) {
	dir := append(args, "repo")[0]
	ts.Check(os.MkdirAll(ts.MkAbs(dir), 0o755))
	ts.Check(ts.Chdir(dir))
	ts.Check(ts.Exec("sh", "-c", `find . -name '*.sh' -exec chmod +x {} + && git init -q && git add -A && git commit -q --allow-empty -m base`))
}

// exits CODE PROGRAM ARGS... is exec, for a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// until SHELL waits for a shell command to succeed.
func until(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", "-c", `end=$(($(date +%s) + 90))
		until (eval "$1") >/dev/null 2>&1; do
			[ "$(date +%s)" -lt "$end" ] || exit 1
			sleep 0.05
		done`, "until", args[0]))
}

// needs PROGRAM... skips the script if one is missing. In CI, it fails it.
func needs(ts *testscript.TestScript, _ bool, args []string) {
	for _, program := range args {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			ts.Fatalf("%s is not installed", program)
		} else if err != nil {
			ts.Value(skipKey{}).(testscript.T).Skip(program + " is not installed")
		}
	}
}

type skipKey struct{}
