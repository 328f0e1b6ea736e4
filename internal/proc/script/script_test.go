package script_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/symphony/symphony/internal/proc/script"
)

// Each script runs in a directory that holds the file "value", with the line "3".
var cases = []struct {
	script string
	code   int
	output string
}{
	// Lines.
	{"grep -qx 2 value\necho linted", 1, ""},
	{"grep -qx 3 value\necho linted", 0, "linted"},
	{"false; echo on", 1, ""},
	{"(exit 7) && echo a\necho b", 7, ""},
	{"true && echo a # note\necho b", 0, "a b"},
	{"! grep -q 3 value\necho on", 1, ""},
	{"! grep -q 2 value\necho on", 0, "on"},
	{"false || ! true\necho on", 1, ""},
	{"false || true\necho on", 0, "on"},
	{"false &&\n  true\necho on", 1, ""},
	{"for n in 2 3; do grep -qx $n value && echo $n; done", 1, ""},
	{"if true; then false && true; fi; echo on", 1, ""},
	{"case a in a) false && true;; esac; echo on", 1, ""},
	{"exit 42\necho on", 42, ""},
	{"", 0, ""},

	// Guards.
	{"grep -q BUG value && exit 1\necho on", 0, "on"},
	{"grep -q 3 value && { echo bad; exit 5; }\necho on", 5, "bad"},
	{"for n in 1 2; do [ $n = 1 ] && continue; echo $n; done; echo on", 0, "2 on"},

	// Opting out.
	{"set +e\nfalse\nfalse && true\n! true\nfalse | cat", 0, ""},
	{"set +e\n(exit 3) && true\necho $? | cat", 0, "3"},
	{"set +e\nfalse\nset -e\nfalse | cat\necho on", 1, ""},

	// Pipelines that must succeed.
	{"grep -qx 2 value | cat", 1, ""},
	{"sh -c 'echo FAIL; exit 3' | tee log", 3, "FAIL"},
	{"(exit 128) | xargs -r echo\necho on", 128, ""},
	{"echo a | (exit 4) | cat", 4, ""},
	{"(exit 3) | (exit 4)", 4, ""},
	{"exit 3 | cat", 3, ""},
	{"sh -c 'kill -KILL $$' 2>/dev/null | cat", 137, ""},
	{"false | cat && echo on", 1, ""},
	{"false | cat || echo handled", 0, "handled"},
	{"false | cat && exit 0; exit 9", 9, ""},
	{"{ false; echo on; } | cat", 1, ""},
	{"{ false | cat; echo on; } | cat", 1, ""},
	{"echo a | while read -r x; do false | cat; echo on; done", 1, ""},
	{"x=$(false | cat)\necho on", 1, ""},
	{"x=\"$(echo a | tr a b)\"\necho $x", 0, "b"},
	{"echo a |\n  # note\n  tr a b |\n  cat >out\ncat out", 0, "b"},
	{"echo é|tr a b;echo ü|cat", 0, "é ü"},
	{"echo a \\\n  b | cat \\\n  && echo c", 0, "a b c"},
	{"IFS=0; set -u; false | cat", 1, ""},
	{"yes | head -1", 0, "y"},
	{"while :; do echo y; done | cat | head -1", 0, "y"},
	{"cat value | grep js | xargs -r false", 0, ""},
	{"true | grep js missing | cat", 2, ""},
	{"cat value | grep js", 1, ""},

	// Pipelines that ask a question. Here lint fails and prints an error.
	{lint + "! lint | grep error", 1, "error"},
	{lint + "if lint | grep -q error; then exit 1; fi", 1, ""},
	{lint + "while lint | grep -q error; do exit 6; done", 6, ""},
	{lint + "lint | grep -q error && exit 1\necho on", 1, ""},
	{lint + "lint | xargs test error = && exit 1\necho on", 1, ""},
	{lint + "lint | grep -q error && echo found || echo clean", 0, "found"},
	{lint + "lint | grep -q error || echo clean", 0, ""},
	{lint + "dirty() { lint | grep -q error; }; check() { dirty; }; ! check", 1, ""},
	{lint + "! { lint; echo more; } | grep more", 1, "more"},
	{`test -z "$(grep 2 value; grep 3 value)"`, 1, ""},
	{"test -z \"`grep 2 value; grep 3 value`\"", 1, ""},
	{`for n in $(false; echo a); do echo $n; done`, 0, "a"},

	// The rest of the language.
	{"cat <<EOF | tr a b\na $(echo a)\nEOF\necho on", 0, "b b on"},
	{"true | cat <<'EOF' && echo b\na | c && d\nEOF\necho on", 0, "a | c && d b on"},
	{"true && grep -q b <<-EOF\n\ta\n\tEOF\necho on", 1, ""},
	{"sh <<EOF | cat\nexit 3\nEOF", 3, ""},
	{"f() { false | cat; echo on; }\nf", 1, ""},
	{"f() { false | cat; }\nf && echo on", 1, ""},
	{"f() { echo \"$1\" | cat; return 4; }\nf a", 4, "a"},
	{"set -- a b; echo \"$#\" | cat", 0, "2"},
	{"false && true &\n! true &\nwait\necho on", 0, "on"},
	{"false | cat &\nwait $!", 1, ""},
	{"mkfifo f; { cat f >/dev/null 2>&1 & } | cat; echo a >f; echo on", 0, "on"},
	{"mkfifo f; true | { cat f >/dev/null 2>&1 & }; echo a >f; echo on", 0, "on"},
	{"true && exec echo a\necho b", 0, "a"},
	{"exec 9>out 8>&1; echo a >&9 | cat; echo b >&8 | cat; cat out", 0, "b a"},
	{"exec >out; echo a | cat; grep -q a out", 0, ""},
	{"mkdir d && cd d && x=1\nbasename \"$PWD\" | cat; echo $x", 0, "d 1"},
	{"trap 'echo bye' EXIT; false | cat", 1, "bye"},
	{"echo a | cat\r\ntrue && echo b\r\nfalse\r\necho c\r\n", 1, "a b"},
	{"false\necho 'unclosed", 1, ""},
}

const lint = "lint() { echo error; return 1; }\n"

func TestStrict(t *testing.T) {
	for _, name := range []string{"dash", "bash"} {
		t.Run(name, func(t *testing.T) {
			shell, err := exec.LookPath(name)
			if err != nil {
				t.Skip(err)
			}
			for _, c := range cases {
				dir := t.TempDir()
				if err := os.WriteFile(filepath.Join(dir, "value"), []byte("3\n"), 0o600); err != nil {
					t.Fatal(err)
				}
				var stderr strings.Builder
				cmd := exec.CommandContext(t.Context(), shell)
				cmd.Args, cmd.Dir, cmd.Stderr = script.Strict(c.script), dir, &stderr
				stdout, _ := cmd.Output()
				if code, output := cmd.ProcessState.ExitCode(), strings.Join(strings.Fields(string(stdout)), " "); code != c.code || output != c.output {
					t.Errorf("%q: exit %d with %q, want %d with %q\n%s\n%s", c.script, code, output, c.code, c.output, cmd.Args[2], &stderr)
				}
			}
		})
	}
}

func TestSimpleScriptsAreUnchanged(t *testing.T) {
	for _, text := range []string{"go test ./...", "cd web && npm test", "! lint | grep error", "a\nb\n", "echo 'a | b"} {
		if got := script.Strict(text); !slices.Equal(got, []string{"sh", "-ec", text}) {
			t.Errorf("Strict(%q) = %q", text, got)
		}
	}
}

// A valid script stays valid, and keeps its line numbers.
func FuzzStrict(f *testing.F) {
	for _, c := range cases {
		f.Add(c.script)
	}
	f.Add("time a | b\n[[ a =~ b|c ]] && d\n>e | f")
	parse := func(text string) error {
		_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
		return err
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := script.Strict(text)[2]
		valid := parse(text) == nil && !strings.Contains(text, "#") // The parser misreads some words that hold a #.
		if strings.Count(got, "\n") != strings.Count(text, "\n") || valid && parse(got) != nil {
			t.Errorf("%q became %q", text, got)
		}
	})
}
