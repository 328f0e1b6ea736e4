package proc_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"

	"github.com/symphony/symphony/internal/proc"
)

func TestMain(m *testing.M) {
	if script, ok := os.LookupEnv(parentScript); ok {
		beParent(script)
	}
	goleak.VerifyTestMain(m)
}

type runner func(context.Context, proc.Command) (proc.Exit, error)

// eachRunner tests what Run and Direct have in common.
func eachRunner(t *testing.T, test func(t *testing.T, run runner)) {
	t.Parallel()
	for name, run := range map[string]runner{"Run": proc.Run, "Direct": proc.Direct} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, run)
		})
	}
}

func shell(t testing.TB, script string) proc.Command {
	return proc.Command{
		Place: proc.Place{Dir: t.TempDir(), Env: proc.Named(os.Environ(), "PATH")},
		Args:  proc.Shell(script),
	}
}

func TestExits(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		for script, want := range map[string]string{
			"true":       "exit status 0",
			"exit 3":     "exit status 3",
			"kill -9 $$": "killed by SIGKILL",
			"kill 0":     "killed by SIGTERM",
		} {
			exit, err := run(t.Context(), shell(t, script))
			if err != nil || exit.String() != want || exit.OK() != (script == "true") {
				t.Errorf("%s: got %+v, %v; want %s", script, exit, err, want)
			}
		}
	})
}

func TestArgumentsEnvironmentAndInputArriveExactly(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		var out, errs bytes.Buffer
		c := shell(t, `printf '%s|%s|%s|' "$0" "$A" "$HOME"; cat; echo oops >&2`)
		c.Args = append(c.Args, "caf\xe9 项目")
		c.Env = append(c.Env, "A=first", "A=\xff")
		c.Stdin, c.Stdout, c.Stderr = strings.NewReader("input"), &out, &errs
		if exit, err := run(t.Context(), c); err != nil || !exit.OK() {
			t.Fatal(exit, err)
		}
		if out.String() != "caf\xe9 项目|\xff||input" || errs.String() != "oops\n" {
			t.Errorf("got %q and %q", &out, &errs)
		}
	})
}

func TestNothingIsInherited(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		var out bytes.Buffer
		exit, err := run(t.Context(), proc.Command{Args: []string{"env"}, Stdout: &out})
		if err != nil || !exit.OK() || out.Len() > 0 {
			t.Errorf("got %v, %v and %d bytes of environment", exit, err, out.Len())
		}
	})
}

func TestOneWriterGetsBothStreamsInOrder(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		var out bytes.Buffer
		c := shell(t, "for i in $(seq 100); do echo a; echo b >&2; done")
		c.Stdout, c.Stderr = &out, &out
		if _, err := run(t.Context(), c); err != nil || out.String() != strings.Repeat("a\nb\n", 100) {
			t.Errorf("got %q, %v", &out, err)
		}
	})
}

func TestWritingToDevStderrDoesNotEmptyAFile(t *testing.T) {
	t.Parallel()
	c := shell(t, "echo one; echo two >/dev/stderr; echo three >/dev/stdout")
	log := create(t, filepath.Join(c.Dir, "log"))
	c.Stdout, c.Stderr = log, log
	if _, err := proc.Run(t.Context(), c); err != nil || read(log.Name()) != "one\ntwo\nthree\n" {
		t.Errorf("got %q, %v", read(log.Name()), err)
	}
}

type slowWriter struct{ n int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	w.n += len(p)
	return len(p), nil
}

func TestASlowWriterLosesNothing(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		var out slowWriter
		c := shell(t, "head -c 300000 /dev/zero")
		c.Stdout = &out
		if _, err := run(t.Context(), c); err != nil || out.n != 300000 {
			t.Errorf("got %d bytes, %v", out.n, err)
		}
	})
}

func TestUnreadInputAndInheritedPipesBlockNothing(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		never, w := io.Pipe()
		defer w.Close()
		for _, input := range []io.Reader{never, bytes.NewReader(make([]byte, 8<<20))} {
			var out bytes.Buffer
			c := shell(t, "exec 3<&0; sleep 999 <&3 & echo $! >pids; echo done")
			c.Stdin, c.Stdout = input, &out
			exit, err := run(t.Context(), c)
			endLeftovers(c.Dir)
			if err != nil || !exit.OK() || out.String() != "done\n" {
				t.Errorf("got %v, %v, %q", exit, err, &out)
			}
		}
	})
}

func TestBrokenStreamsAreErrors(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		broken := errors.New("broken")
		c := shell(t, "cat")
		c.Stdin = iotest.ErrReader(broken)
		if _, err := run(t.Context(), c); !errors.Is(err, broken) {
			t.Errorf("input: got %v", err)
		}
		r, w := io.Pipe()
		r.CloseWithError(broken)
		c = shell(t, "yes")
		c.Stdout = w
		if _, err := run(t.Context(), c); !errors.Is(err, broken) {
			t.Errorf("output: got %v", err)
		}
	})
}

func TestWhatCannotRunIsAnError(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		c := shell(t, "true")
		c.Env = []string{"PATH=" + c.Dir}
		if exit, err := run(t.Context(), c); !errors.Is(err, proc.ErrNotFound) || exit.OK() {
			t.Errorf("off its own PATH: got %v, %v", exit, err)
		}
		c = shell(t, "true")
		c.Dir += "/gone"
		if _, err := run(t.Context(), c); err == nil || !strings.Contains(err.Error(), c.Dir) {
			t.Errorf("no folder: got %v", err)
		}
		c = shell(t, "")
		c.Args = []string{"./junk"}
		if err := os.WriteFile(filepath.Join(c.Dir, "junk"), []byte("junk"), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := run(t.Context(), c); err == nil || !strings.Contains(err.Error(), `run "./junk": fork/exec`) {
			t.Errorf("not a program: got %v", err)
		}
	})
}

func TestAnEndedContextStartsNothing(t *testing.T) {
	eachRunner(t, func(t *testing.T, run runner) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		c := shell(t, "echo yes >ran")
		if exit, err := run(ctx, c); err != nil || !exit.Stopped || read(filepath.Join(c.Dir, "ran")) != "" {
			t.Errorf("got %v, %v", exit, err)
		}
	})
}

func TestLookPathSkipsRelativeEntries(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("git", nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if path, ok := proc.LookPath("git", []string{"PATH=.::"}); ok {
		t.Errorf("found %q", path)
	}
	if path, _ := proc.LookPath("git", []string{"PATH=/nowhere", "PATH=.:" + dir}); path != filepath.Join(dir, "git") {
		t.Errorf("found %q", path)
	}
}

func TestWithCopiesAndOverrides(t *testing.T) {
	base := proc.Place{Env: append(make([]string, 0, 9), "A=1", "B=1")}
	one, two := base.With("A=2"), base.With("C=1", "C=2")
	for _, c := range [][2][]string{{base.Env, {"A=1", "B=1"}}, {one.Env, {"B=1", "A=2"}}, {two.Env, {"A=1", "B=1", "C=2"}}} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAllowed(t *testing.T) {
	pass := strings.Fields(`PATH=x HOME=x LC_ALL=x https_proxy=x SSL_CERT_FILE=x GOPROXY=x npm_config_registry=x
		PIP_INDEX_URL=x CARGO_HOME=x GIT_AUTHOR_NAME=x MY_TOKEN=x`)
	refuse := strings.Fields(`ANTHROPIC_API_KEY=x OPENAI_API_KEY=x GOOGLE_API_KEY=x GEMINI_API_KEY=x AWS_SECRET_ACCESS_KEY=x
		GITHUB_TOKEN=x GH_TOKEN=x LINEAR_API_KEY=x SSH_AUTH_SOCK=x GIT_DIR=x GIT_WORK_TREE=x GIT_INDEX_FILE=x GIT_CONFIG_COUNT=x
		SYMPHONY_TOKEN=x SYMPHONY_DATABASE_URL=x CARGO_REGISTRY_TOKEN=x npm_config__auth=x UV_PUBLISH_PASSWORD=x
		MISE_GITHUB_TOKEN=x MY_TOKEN_2=x PATHS=x`)
	if got := proc.Allowed(slices.Concat(refuse, pass), "MY_TOKEN", "UNSET"); !slices.Equal(got, pass) {
		t.Errorf("got %q", got)
	}
}

func BenchmarkTrue(b *testing.B) {
	for name, run := range map[string]runner{"Run": proc.Run, "Direct": proc.Direct} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if exit, err := run(b.Context(), proc.Command{Args: []string{"true"}}); !exit.OK() {
					b.Fatal(exit, err)
				}
			}
		})
	}
}
