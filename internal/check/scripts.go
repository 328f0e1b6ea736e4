package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
)

var (
	runnerSettings = lazyPattern(`^(?:(?:jest|vitest|playwright|cypress|ava|karma)[\w.-]*\.(?:conf|config|workspace)\.\w+|\.(?:mocharc|nycrc|c8rc)(?:\.\w+)?` +
		`|\.?pytest\.(?:ini|toml)|tox\.ini|\.coveragerc)$`)
	otherSettings = lazyPattern(`^(?:package\.json|pyproject\.toml|setup\.cfg|conftest\.py)$`)
	// choosesTests are the keys by which a runner picks tests and judges them. The
	// first are plain words, which count only in a runner's own file.
	choosesTests = lazyPattern(`^\W*(?:(include|exclude|ignore|spec|files|roots|grep|fgrep|invert|commands|thresholds)|test(?:Match|Regex|Ignore|Dir|NamePattern|PathIgnorePatterns)` +
		`|passWithNoTests|coverageThreshold|specPattern|excludeSpecPattern|grepInvert|testpaths|addopts|norecursedirs|python_(?:files|classes|functions)|fail_under|collect_ignore(?:_glob)?)["']?\s*(?:[:=]|\+=|\.)`)
	makeTarget = lazyPattern(`^(test[\w-]*)\s*:(?:[^=]|$)`)
	// A script's name may hold colons, and an option's value may name one.
	commandWord = lazyPattern(`[\w:.-]+`)
)

// testScripts reports changes to how the tests that there were are run. A new
// file or script weakens nothing.
func (e *exam) testScripts() {
	if !e.on(config.CheckTestScript) {
		return
	}
	files := e.files(func(f git.FileDiff) bool {
		name := path.Base(f.Path)
		return f.Status == git.Modified && !isTestData(f.Path) && !byTools(f.Path) &&
			(runnerSettings().MatchString(name) || otherSettings().MatchString(name) || slices.Contains(strings.Fields("Makefile justfile deno.json composer.json"), name))
	})
	e.loadBoth(files)
	for _, f := range files {
		if path.Ext(f.Path) == ".json" {
			e.packageScripts(f)
		}
		for _, s := range []*side{e.after, e.before} {
			if key, line := s.changedChoice(f); key != "" {
				e.reportScript(f.Path, line, fmt.Sprintf("%q is changed, which decides how tests are run", key))
				break
			}
		}
	}
}

func (e *exam) reportScript(file string, line int, message string) {
	e.report(Finding{
		Check: config.CheckTestScript, File: file, Line: line,
		Message: message, Remedy: "Undo that",
	})
}

func scriptsOf(text string) map[string]string {
	var m struct{ Scripts, Tasks map[string]any }
	_ = json.Unmarshal([]byte(text), &m) // A broken file has none, and so has lost them.
	scripts := map[string]string{}
	for _, table := range []map[string]any{m.Scripts, m.Tasks} {
		for name, command := range table {
			scripts[name] = oneLine(fmt.Sprint(command))
		}
	}
	return scripts
}

// packageScripts reports the test script, those that a gate names, and those
// that any of these call or have as hooks.
func (e *exam) packageScripts(f git.FileDiff) {
	before, after := scriptsOf(e.before.text(f.Path)), scriptsOf(e.after.text(f.Path))
	queue := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return !strings.HasPrefix(name, "test") })
	for _, g := range e.Gates {
		queue = append(queue, commandWord().FindAllString(g.Run, -1)...)
	}
	run := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if command, ok := before[name]; ok && !run[name] && !strings.Contains(command, "no test specified") {
			run[name], run["pre"+name], run["post"+name] = true, true, true
			queue = append(queue, commandWord().FindAllString(command, -1)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(run)) {
		if before[name] != after[name] && !extends(before[name], after[name]) {
			e.reportScript(f.Path, cmp.Or(lineOfKey(f.Added, name), lineOfKey(f.Removed, name)), fmt.Sprintf("the script %q is changed, which decides whether work passes", name))
		}
	}
}

func lineOfKey(lines []git.Line, key string) int {
	for _, l := range lines {
		if strings.Contains(l.Text, `"`+key+`":`) {
			return l.Number
		}
	}
	return lineOf(lines, key)
}

// extends reports whether a command is an older one, with more that must pass after it.
func extends(before, after string) bool {
	more, ok := strings.CutPrefix(after, before+" && ")
	return ok && !strings.ContainsAny(strings.ReplaceAll(more, "&&", ""), "|;&")
}

// changedChoice returns the first key that chooses tests and has a changed line
// on or beneath it. Indentation says what is beneath a key, in every format.
func (s *side) changedChoice(f git.FileDiff) (key string, number int) {
	name, lines := path.Base(f.Path), strings.Split(s.text(f.Path), "\n")
	other := s.other().lineSet([]git.FileDiff{f})
	for _, l := range s.lines(f) {
		if text := strings.TrimSpace(l.Text); text == "" || text[0] == '#' || strings.HasPrefix(text, "//") ||
			other[text] || other[text+","] || other[strings.TrimSuffix(text, ",")] {
			continue
		}
		key = ""
		for line := range headings(lines[:min(l.Number, len(lines))]) {
			if m := choosesTests().FindStringSubmatch(line); m != nil && (m[1] == "" || runnerSettings().MatchString(name)) {
				key = strings.Trim(m[0], " \t\"'{:=+.")
			} else if m := makeTarget().FindStringSubmatch(line); m != nil && !strings.Contains(name, ".") && strings.Contains("\n"+s.before.text(f.Path), "\n"+m[1]+":") {
				key = m[1]
			} else if key != "thresholds" && strings.HasPrefix(strings.TrimSpace(line), "coverage") {
				key = "" // What is left out of coverage still runs.
			}
		}
		if key != "" {
			return key, l.Number
		}
	}
	return "", 0
}

// headings yields the last line, and then each line above that is less indented.
func headings(lines []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		depth := math.MaxInt
		for _, line := range slices.Backward(lines) {
			text := strings.TrimLeft(line, " \t")
			if indent := len(line) - len(text); indent < depth && strings.TrimSpace(text) != "" {
				if depth = indent; !yield(line) || depth == 0 {
					return
				}
			}
		}
	}
}
