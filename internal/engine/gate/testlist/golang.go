package testlist

import (
	"bufio"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// goIndent starts each line that a test logs.
const goIndent = "    "

// goPathStart matches the first slash of an absolute path in a subtest's name, where a space has become an underscore.
var goPathStart = regexp.MustCompile(`[/_=:]/`)

// goParser reads the output of `go test -v`, and passes on what `go test` would have printed.
type goParser struct {
	tally *tally
	out   *bufio.Writer
	// running has the output of each test that has no result yet.
	running map[string]*goOutput
	// current is the test that indented lines belong to.
	current string
	// ran is the tests with a result. They wait for the line that names their package.
	ran []string
	// holding is set while a package's tests run. Their output is held until it is known whether they pass.
	holding bool
	held    []byte
	// coverage is the line on coverage that follows "PASS". The "ok" line usually repeats it.
	coverage string
	passed   bool
	// size is the number of bytes in the logs and in held. namesSize is what the package's test names take.
	size, namesSize int
}

// goOutput is a test's "=== RUN" line, and the lines that the test logged.
type goOutput struct {
	start string
	log   []byte
}

// read reports whether the parser took the line, either to drop it or to pass it on later.
func (g *goParser) read(l line) bool {
	text := l.text
	if strings.HasPrefix(text, `{"Time":`) {
		g.readEvent(text)
		return false
	}
	if pkg, ok := packageResult(text); ok {
		if text[0] == 'o' {
			g.dropOutput()
		}
		if strings.Contains(text, "coverage: ") {
			g.coverage = ""
		}
		g.endPackage(pkg)
		return false
	}
	indented := strings.HasPrefix(text, goIndent)
	// A test may have printed text with no newline, so Go's own marker need not start the line.
	if _, name, ok := strings.Cut(text, "=== RUN   "); ok && !indented {
		g.start(name, l)
		return true
	}
	switch {
	case text == "testing: warning: no tests to run":
		g.holding = true
	case !g.holding && g.passed && g.coverage == "" && strings.HasPrefix(text, "coverage: "):
		g.coverage = l.raw
	case !g.holding:
		return false
	case g.readResult(l):
	case strings.HasPrefix(text, "=== PAUSE "):
	case strings.HasPrefix(text, "=== CONT  "), strings.HasPrefix(text, "=== NAME  "):
		g.current = text[len("=== CONT  "):]
	case text == "PASS" && len(g.running) == 0:
		g.dropOutput()
		g.holding, g.passed = false, true
	case text == "FAIL" && len(g.running) == 0:
		g.release()
		g.holding = false
		return false
	case indented && g.running[g.current] != nil:
		// Without -v, Go indents the log of a subtest further.
		entry := strings.Replace(l.raw, goIndent, strings.Repeat(goIndent, 1+strings.Count(g.current, "/")), 1)
		g.running[g.current].log = append(g.running[g.current].log, entry...)
		g.size += len(entry)
	default:
		g.held = append(g.held, l.raw...)
		g.size += len(l.raw)
	}
	return true
}

// packageResult returns the package of a line such as "ok  \tshop/api\t0.1s" or "FAIL\tshop/api [build failed]".
func packageResult(text string) (string, bool) {
	if !strings.HasPrefix(text, "ok  \t") && !strings.HasPrefix(text, "FAIL\t") {
		return "", false
	}
	fields := strings.Fields(text)
	if len(fields) < 3 {
		return "", false
	}
	return fields[1], true
}

func (g *goParser) start(name string, l line) {
	if g.running == nil {
		g.running = map[string]*goOutput{}
	}
	if g.namesSize += len(l.raw) + entrySize; g.namesSize > maxNames {
		return
	}
	g.running[name], g.current, g.holding = &goOutput{start: l.raw}, name, true
}

// readResult reports whether the line is a running test's result, such as "--- PASS: TestLimit (0.00s)".
func (g *goParser) readResult(l line) bool {
	i := strings.LastIndex(l.text, "--- ")
	if i < 0 {
		return false
	}
	status, name, _ := strings.Cut(l.text[i+len("--- "):], ": ")
	name, _, _ = strings.Cut(name, " (")
	output, ok := g.running[name]
	if !ok || !slices.Contains([]string{"PASS", "FAIL", "SKIP"}, status) {
		return false
	}
	delete(g.running, name)
	g.size -= len(output.log)
	if status != "SKIP" {
		g.ran = append(g.ran, strings.Clone(name))
	}
	if status == "FAIL" {
		// Without -v, Go prints a test's log after its result.
		g.held = append(append(g.held, l.raw...), output.log...)
		g.size += len(l.raw) + len(output.log)
	}
	return true
}

// readEvent reads a line of `go test -json`.
func (g *goParser) readEvent(text string) {
	if action := gjson.Get(text, "Action").Str; action == "pass" || action == "fail" {
		if name := gjson.Get(text, "Test").Str; name != "" {
			g.addTest(gjson.Get(text, "Package").Str, name)
		}
	}
}

func (g *goParser) addTest(pkg, name string) {
	// Slashes separate subtests, except in an absolute path, which must stay whole to be recognized later.
	end := len(name)
	if at := goPathStart.FindStringIndex(name); at != nil {
		end = at[1] - 1
	}
	g.tally.addUnique(pkg, strings.ReplaceAll(name[:end], "/", separator)+name[end:])
}

// endPackage records the package's tests, and passes on the output that is still held.
func (g *goParser) endPackage(pkg string) {
	// A test that is still running has crashed or timed out.
	for _, name := range slices.AppendSeq(g.ran, maps.Keys(g.running)) {
		g.addTest(pkg, name)
	}
	g.release()
	_, _ = g.out.WriteString(g.coverage) // Flush returns the error.
	*g = goParser{tally: g.tally, out: g.out}
}

// release passes on the logs of the running tests, and then the rest of the held output.
func (g *goParser) release() {
	for _, name := range slices.Sorted(maps.Keys(g.running)) {
		// Leave out the parallel tests that only wait for their turn.
		if output := g.running[name]; len(output.log) > 0 || name == g.current {
			_, _ = g.out.WriteString(output.start)
			_, _ = g.out.Write(output.log)
		}
	}
	_, _ = g.out.Write(g.held)
	g.dropOutput()
}

func (g *goParser) dropOutput() {
	for _, output := range g.running {
		*output = goOutput{}
	}
	g.held, g.size = nil, 0
}
