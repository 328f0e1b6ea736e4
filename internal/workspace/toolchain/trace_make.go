package toolchain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

func (t *tracer) makeCall(args []string, at callSite) {
	dirs, args := flagValues(splitShortFlags(args), "-C", "--directory")
	files, args := flagValues(args, "-f", "--file", "--makefile")
	skipped, args := flagValues(args, "-o", "--old-file", "--assume-old")
	for _, dir := range dirs {
		at.in = at.in.sub(dir)
	}
	m := newMakefile(at.in)
	var goals []string
	for _, arg := range operands(args) {
		if name, value, ok := strings.Cut(arg, "="); ok {
			m.variables[name] = variable{value: value, fixed: true}
		} else if strings.Trim(arg, "0123456789") != "" { // A number belongs to -j.
			goals = append(goals, arg)
		}
	}
	if len(files) == 0 {
		files = []string{at.in.first(Makefiles...)}
	}
	for _, file := range files {
		m.read(file)
	}
	for _, target := range skipped {
		m.rules[target] = &rule{}
	}
	t.goals(m, files, goals, at)
}

// splitShortFlags turns -Cdir into -C dir.
func splitShortFlags(args []string) (split []string) {
	for _, arg := range args {
		if len(arg) > 2 && isOneOf(arg[:2], "-C -f") {
			split = append(split, arg[:2], arg[2:])
		} else {
			split = append(split, arg)
		}
	}
	return split
}

func (t *tracer) justCall(args []string, at callSite) {
	files, args := flagValues(args, "-f", "--justfile")
	file := cmp.Or(first(files), at.in.first("justfile", "Justfile", ".justfile"))
	at.in = at.in.sub(path.Dir(file))
	t.goals(readJustfile(at.in, path.Base(file)), []string{path.Base(file)}, operands(args), at)
}

// goals traces the targets that make or just was asked for, or else the default one.
func (t *tracer) goals(m *makefile, files, goals []string, at callSite) {
	if at.depth == inGate || !at.observed {
		for _, file := range files {
			t.addScript(file, at.in)
		}
	}
	if len(goals) == 0 {
		goals = []string{m.defaultGoal()}
	}
	for _, goal := range goals {
		t.target(m, goal, at)
	}
}

func (t *tracer) target(m *makefile, name string, at callSite) {
	r, stem := m.rule(name)
	if r == nil || len(name) > maxText || !t.firstVisit(fmt.Sprint("target ", r.file, " ", name), at) {
		return
	}
	at.nesting++
	prerequisites := strings.Fields(strings.ReplaceAll(strings.Join(r.prerequisites, " "), "%", stem))
	at.optional = at.optional || r.conditional
	// A command that makes a file is a build input, and so are that file's prerequisites.
	at.observed = at.observed || m.makesFile(name, r)
	for _, prerequisite := range prerequisites {
		t.target(m, prerequisite, at)
	}
	if at.depth == inGate && at.origin == "" && len(prerequisites) == 0 {
		at.target = name
	}
	at.depth, at.origin = max(at.depth, inRecipe), fmt.Sprintf("the target %q of %s", name, at.in.path(r.file))
	sources := []string{r.file}
	for _, line := range r.recipe {
		e := expansion{makefile: m, automatic: map[string]string{"@": name, "*": stem, "<": first(prerequisites), "^": strings.Join(prerequisites, " ")}}
		code := strings.TrimLeft(e.expand(line.text), "@+- \t")
		inside := at
		inside.optional = at.optional || line.conditional || slices.ContainsFunc(e.used, func(v variable) bool { return v.conditional })
		t.shell(code, inside)
		for _, v := range e.used {
			if startsCommand(code, e.expand(v.value)) {
				sources = append(sources, v.file)
			}
		}
	}
	for _, file := range sources {
		if !at.observed {
			t.addScript(file, at.in)
		}
	}
}

// startsCommand reports whether a variable's value is the program that a recipe's line runs.
// A variable that only lists sources or flags is a build input.
func startsCommand(code, value string) bool {
	value = strings.TrimLeft(value, "@+- \t")
	return value != "" && strings.HasPrefix(code, value)
}
