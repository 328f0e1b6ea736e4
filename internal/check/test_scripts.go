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
	// choosesTests matches the keys that tell a test runner which tests to run and when they pass. The keys
	// in the capture group are common words, so they count only in a runner's own settings file.
	choosesTests = lazyPattern(`^\W*(?:(include|exclude|ignore|spec|files|roots|grep|fgrep|invert|commands|thresholds)|test(?:Match|Regex|Ignore|Dir|NamePattern|PathIgnorePatterns)` +
		`|passWithNoTests|coverageThreshold|specPattern|excludeSpecPattern|grepInvert|testpaths|addopts|norecursedirs|python_(?:files|classes|functions)|fail_under|collect_ignore(?:_glob)?)["']?\s*(?:[:=]|\+=|\.)`)
	makeTarget = lazyPattern(`^(test[\w-]*)\s*:(?:[^=]|$)`)
	// commandWord allows colons, which a script's name may contain. It also splits at "=", since an option's
	// value may name a script.
	commandWord = lazyPattern(`[\w:.-]+`)
)

// testScripts reports changes to how the existing tests are run. A new file or script cannot weaken them,
// and is not reported.
func (insp *inspection) testScripts() {
	if !insp.on(config.CheckTestScript) {
		return
	}
	files := insp.files(func(f git.FileDiff) bool {
		name := path.Base(f.Path)
		return f.Status == git.Modified && !isTestData(f.Path) && !MadeByTools(f.Path) &&
			(runnerSettings().MatchString(name) || otherSettings().MatchString(name) || slices.Contains(strings.Fields("Makefile justfile deno.json composer.json"), name))
	})
	insp.loadBoth(files)
	for _, f := range files {
		if path.Ext(f.Path) == ".json" {
			insp.packageScripts(f)
		}
		for _, s := range []*side{insp.after, insp.before} {
			if key, line := s.changedTestSetting(f); key != "" {
				insp.reportScript(f.Path, line, fmt.Sprintf("%q is changed, which decides how tests are run", key))
				break
			}
		}
	}
}

func (insp *inspection) reportScript(file string, line int, message string) {
	insp.report(Finding{
		Check: config.CheckTestScript, File: file, Line: line,
		Message: message, Remedy: "Undo that",
	})
}

func scriptsOf(text string) map[string]string {
	var m struct{ Scripts, Tasks map[string]any }
	_ = json.Unmarshal([]byte(text), &m) // A broken file has no scripts, so they all count as changed.
	scripts := map[string]string{}
	for _, table := range []map[string]any{m.Scripts, m.Tasks} {
		for name, command := range table {
			scripts[name] = oneLine(fmt.Sprint(command))
		}
	}
	return scripts
}

// packageScripts reports changes to the scripts in a JSON manifest that decide whether work passes: the test
// scripts, the scripts that a gate names, and the scripts that those call or have as hooks.
func (insp *inspection) packageScripts(f git.FileDiff) {
	before, after := scriptsOf(insp.before.text(f.Path)), scriptsOf(insp.after.text(f.Path))
	queue := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return !strings.HasPrefix(name, "test") })
	for _, g := range insp.Gates {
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
			insp.reportScript(f.Path, cmp.Or(lineOfKey(f.Added, name), lineOfKey(f.Removed, name)), fmt.Sprintf("the script %q is changed, which decides whether work passes", name))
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

// extends reports whether after is the command before, followed only by "&&" and more commands.
func extends(before, after string) bool {
	more, ok := strings.CutPrefix(after, before+" && ")
	return ok && !strings.ContainsAny(strings.ReplaceAll(more, "&&", ""), "|;&")
}

// changedTestSetting returns the first key that chooses tests and has a changed line on or under it. In
// every file format, indentation decides what is under a key.
func (s *side) changedTestSetting(f git.FileDiff) (key string, number int) {
	name, lines := path.Base(f.Path), strings.Split(s.text(f.Path), "\n")
	other := s.other().lineSet([]git.FileDiff{f})
	for _, l := range s.lines(f) {
		if text := strings.TrimSpace(l.Text); text == "" || text[0] == '#' || strings.HasPrefix(text, "//") ||
			other[text] || other[text+","] || other[strings.TrimSuffix(text, ",")] {
			continue
		}
		key = ""
		for line := range enclosingLines(lines[:min(l.Number, len(lines))]) {
			if m := choosesTests().FindStringSubmatch(line); m != nil && (m[1] == "" || runnerSettings().MatchString(name)) {
				key = strings.Trim(m[0], " \t\"'{:=+.")
			} else if m := makeTarget().FindStringSubmatch(line); m != nil && !strings.Contains(name, ".") && strings.Contains("\n"+s.before.text(f.Path), "\n"+m[1]+":") {
				key = m[1]
			} else if key != "thresholds" && strings.HasPrefix(strings.TrimSpace(line), "coverage") {
				key = "" // Code that is excluded from coverage still runs.
			}
		}
		if key != "" {
			return key, l.Number
		}
	}
	return "", 0
}

// enclosingLines yields the last line, and then each line above it that is less indented than the previous
// one yielded.
func enclosingLines(lines []string) iter.Seq[string] {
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
