package testlist_test

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/symphony/symphony/internal/engine/gate/testlist"
)

// record writes the pieces of an output to a Recorder, and returns its tests and its log.
func record(t testing.TB, root string, pieces ...string) ([]testlist.Test, string) {
	t.Helper()
	var log strings.Builder
	r := testlist.NewRecorder(&log, root)
	for _, piece := range pieces {
		if n, err := io.WriteString(r, piece); n != len(piece) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	return r.Tests(), log.String()
}

// sample is the output of a real runner, with what a Recorder should make of it.
type sample struct {
	output, log string
	tests       []testlist.Test
}

// samples reads testdata/outputs. A file without a log expects its output unchanged.
func samples(t testing.TB) map[string]sample {
	t.Helper()
	files, err := filepath.Glob("testdata/outputs/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no samples: %v", err)
	}
	all := map[string]sample{}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var s sample
		for _, section := range archive.Files {
			switch text := string(section.Data); section.Name {
			case "output":
				s.output, s.log = text, text
			case "log":
				s.log = text
			case "tests":
				for line := range strings.Lines(text) {
					s.tests = append(s.tests, testlist.Test(strings.TrimSpace(line)))
				}
			}
		}
		all[strings.TrimSuffix(filepath.Base(file), ".txtar")] = s
	}
	return all
}

func TestRecorderReadsRealOutputs(t *testing.T) {
	for name, s := range samples(t) {
		t.Run(name, func(t *testing.T) {
			for _, newline := range []string{"\n", "\r\n"} {
				tests, log := record(t, "/src/shop", strings.ReplaceAll(s.output, "\n", newline))
				if !slices.Equal(tests, s.tests) {
					t.Errorf("with %q, the tests are\n%q, want\n%q", newline, tests, s.tests)
				}
				if want := strings.ReplaceAll(s.log, "\n", newline); log != want {
					t.Errorf("with %q, the log is\n%s\nwant\n%s", newline, log, want)
				}
			}
		})
	}
}

func TestRecorderTellsInterleavedTasksApart(t *testing.T) {
	for _, tool := range []struct{ start, prefix string }{
		{"%s:test: cache miss, executing 1a2b\n", "%s:test: "},
		{"%s test$ go test\n", "%s test: "},
		{"[%s]: Process started\n", "[%s]: "},
		{"[%s] > shop@1.0.0 test\n", "[%s] "},
	} {
		output := fmt.Sprintf(tool.start, "api") + fmt.Sprintf(tool.start, "web")
		want := output
		for _, line := range []string{"=== RUN   TestLimit", "--- PASS: TestLimit (0.00s)", "PASS", "ok  \tshop/PKG\t0.1s"} {
			for _, pkg := range []string{"api", "web"} {
				prefixed := fmt.Sprintf(tool.prefix, pkg) + strings.ReplaceAll(line, "PKG", pkg) + "\n"
				if output += prefixed; strings.HasPrefix(line, "ok") {
					want += prefixed
				}
			}
		}
		if tests, log := record(t, "", output); log != want || !slices.Equal(tests, []testlist.Test{"shop/api > TestLimit", "shop/web > TestLimit"}) {
			t.Errorf("the tests of\n%s\nare %q, and the log is\n%s", output, tests, log)
		}
	}
}

func TestRecorderKeepsTheLogOfAKilledTest(t *testing.T) {
	output := "=== RUN   TestHangs\n    a_test.go:4: waiting"
	if _, log := record(t, "", output); log != output {
		t.Errorf("the log is %q, want %q", log, output)
	}
}

func TestNamesAreTheSameInEachRun(t *testing.T) {
	for name, want := range map[string]testlist.Test{
		"reads /src/my shop/a.json":                     "reads a.json",
		"reads /src/my_shop/a.json":                     "reads a.json",
		"test_open[/tmp/pytest-3/a.json]":               "test_open[…]",
		"reads testdata/tmp/a.json":                     "reads testdata/tmp/a.json",
		"<Cart at 0x7f3a5c0d1e50> costs 0x10":           "<Cart at …> costs 0x10",
		"finds 123e4567-e89b-12d3-a456-426614174000":    "finds …",
		"at 2026-01-02T03:04:05.678Z with 1767323045":   "at …Z with …",
		"dials 127.0.0.1:43211 and not localhost:8080.": "dials … and not localhost:8080.",
		"has two\nlines":                                "has two lines",
	} {
		if tests, _ := record(t, "/src/my shop", fmt.Sprintf("##symphony-test %x\n", name)); !slices.Equal(tests, []testlist.Test{want}) {
			t.Errorf("%q became %q, want %q", name, tests, want)
		}
	}
}

func TestSubtestsAreGroupsUnlessTheirNameIsAPath(t *testing.T) {
	got, _ := record(t, "/src/shop", "=== RUN   TestA/b/c\n=== RUN   TestA//src/shop/a/b.json\n=== RUN   TestA/reads_/tmp/x1/y\nFAIL\tshop\t0.1s\n")
	if want := (tests{"shop > TestA > a/b.json", "shop > TestA > b > c", "shop > TestA > reads…"}); !slices.Equal(got, want) {
		t.Errorf("the tests are %q, want %q", got, want)
	}
}

// counter counts the bytes that are written to it.
type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestRecorderHoldsLittleOfAnEndlessOutput(t *testing.T) {
	for name, text := range map[string]string{"one line": strings.Repeat("x", 100), "a log": "    a_test.go:4: " + strings.Repeat("x", 82) + "\n"} {
		var passedOn counter
		r, megabyte := testlist.NewRecorder(&passedOn, ""), []byte(strings.Repeat(text, 10_000))
		written, _ := io.WriteString(r, "=== RUN   TestEndless\n")
		for range 64 {
			n, _ := r.Write(megabyte)
			written += n
		}
		var memory runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > 32<<20 {
			t.Errorf("%s: %d bytes are in use", name, memory.HeapAlloc)
		}
		if err := r.Close(); err != nil || int(passedOn) != written {
			t.Errorf("%s: %d of %d bytes were passed on: %v", name, passedOn, written, err)
		}
	}
}

func FuzzRecorder(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.output, uint(len(s.output)/2))
	}
	f.Fuzz(func(t *testing.T, output string, cut uint) {
		tests, log := record(t, "/src/shop", output)
		cut %= uint(len(output) + 1)
		if again, logAgain := record(t, "/src/shop", output[:cut], output[cut:]); !slices.Equal(tests, again) || log != logAgain {
			t.Errorf("the result depends on how the output is split into writes")
		}
		if !slices.IsSorted(tests) || slices.Contains(tests, "") {
			t.Errorf("the tests are %q", tests)
		}
		asked := slices.ContainsFunc([]string{"=== RUN", "##symphony", "no tests to run", "PASSED", "\x1b"}, func(s string) bool { return strings.Contains(output, s) })
		if !asked && log != output {
			t.Errorf("an output that Enable did not cause became %q", log)
		}
	})
}

func BenchmarkRecorder(b *testing.B) {
	var output strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&output, "=== RUN   Test%d\n%s--- PASS: Test%[1]d (0.00s)\nPASS\nok  \tshop\t0.1s\n", i, strings.Repeat("    a_test.go:4: the server answered as it should\n", 50))
		output.WriteString(strings.Repeat("[INFO] the build went on to its next step: link\n", 50))
	}
	b.SetBytes(int64(output.Len()))
	for b.Loop() {
		record(b, "/src/shop", output.String())
	}
}
