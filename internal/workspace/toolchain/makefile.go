package toolchain

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A makefile holds the rules and variables of a Makefile and its includes. Conditionals
// are not evaluated: all their branches are read, and marked as conditional.
type makefile struct {
	in        folder
	rules     map[string]*rule
	variables map[string]variable
	// firstTarget is the default goal, unless .DEFAULT_GOAL names another.
	firstTarget string
	included    map[string]bool
}

type rule struct {
	file          string
	prerequisites []string
	recipe        []recipeLine
	conditional   bool
}

type recipeLine struct {
	text        string
	conditional bool
}

type variable struct {
	value, file string
	conditional bool
	// fixed is set if the value comes from the command line, which overrides the file.
	fixed bool
}

func newMakefile(in folder) *makefile {
	m := &makefile{in: in, rules: map[string]*rule{}, variables: map[string]variable{}, included: map[string]bool{}}
	for name, value := range map[string]string{"MAKE": "make", "SHELL": "sh", "CC": "cc", "CXX": "c++", "RM": "rm", "CURDIR": in.absolute("."), "PWD": in.absolute(".")} {
		m.variables[name] = variable{value: value}
	}
	return m
}

var (
	makeAssignment = regexp.MustCompile(`^(?:(?:export|override)\s+)*([^\s:=?+!]+)\s*(:{0,3}|[?+!])=\s*(.*)$`)
	makeRule       = regexp.MustCompile(`^([^:=]+?)\s*&?::?([^;=]*)(?:;(.*))?$`)
	continuation   = regexp.MustCompile(`\\\n\s*`)
)

func (m *makefile) read(file string) {
	if m.included[file] {
		return
	}
	m.included[file] = true
	text := strings.ReplaceAll(string(m.in.read(file)), "\r\n", "\n")
	lines := strings.Split(continuation.ReplaceAllString(text, " "), "\n")
	var current []*rule
	conditions := 0
	for i := 0; i < len(lines); i++ {
		conditional := conditions > 0
		addToRecipe := func(text string) {
			for _, r := range current {
				r.file, r.recipe = file, append(r.recipe, recipeLine{text, conditional})
			}
		}
		if text, ok := strings.CutPrefix(lines[i], "\t"); ok && current != nil {
			addToRecipe(text)
			continue
		}
		line, _, _ := strings.Cut(lines[i], "#")
		line = strings.TrimSpace(line)
		switch words := strings.Fields(line); {
		case isOneOf(first(words), "ifeq ifneq ifdef ifndef"):
			conditions++
		case first(words) == "endif":
			conditions--
		case first(words) == "define" && len(words) > 1:
			body := lines[i+1:]
			if end := slices.IndexFunc(body, func(l string) bool { return strings.TrimSpace(l) == "endef" }); end >= 0 {
				body = body[:end]
			}
			i += len(body) + 1
			m.assign(words[1], "", variable{value: strings.Join(body, "\n"), file: file, conditional: conditional})
		case isOneOf(first(words), "include -include sinclude"):
			m.include(strings.Fields(m.expand(strings.Join(words[1:], " "))))
		case makeAssignment.MatchString(line):
			parts := makeAssignment.FindStringSubmatch(line)
			m.assign(parts[1], parts[2], variable{value: parts[3], file: file, conditional: conditional})
		default:
			head, recipe, inline := strings.Cut(line, ";")
			if parts := makeRule.FindStringSubmatch(m.expand(head)); parts != nil {
				if current = m.addRules(parts[1], parts[2], rule{file: file, conditional: conditional}); inline {
					addToRecipe(recipe)
				}
			}
		}
	}
}

func (m *makefile) include(patterns []string) {
	for _, pattern := range patterns {
		files, _ := fs.Glob(m.in.root.FS, m.in.path(pattern))
		for _, file := range files {
			m.read(rootPath + "/" + file)
		}
	}
}

// assign sets a variable. operator is the assignment's operator without its "=".
func (m *makefile) assign(name, operator string, v variable) {
	old, set := m.variables[name]
	switch {
	case old.fixed, operator == "?" && set:
		return
	case operator == "+":
		v.value, v.conditional = old.value+" "+v.value, v.conditional || old.conditional
	case operator == "!":
		v.value = unknown
	case strings.HasPrefix(operator, ":"):
		v.value = strings.ReplaceAll(m.expand(v.value), "$", "$$")
	}
	m.variables[name] = v
}

// addRules gives prerequisites to each target, and returns the targets' rules.
func (m *makefile) addRules(targets, prerequisites string, fresh rule) (rules []*rule) {
	for _, target := range strings.Fields(targets) {
		if m.rules[target] == nil {
			m.rules[target] = new(fresh)
		}
		r := m.rules[target]
		r.prerequisites = append(r.prerequisites, strings.Fields(strings.ReplaceAll(prerequisites, "|", " "))...)
		rules = append(rules, r)
		if !strings.HasPrefix(target, ".") && !strings.Contains(target, "%") {
			m.firstTarget = cmp.Or(m.firstTarget, target)
		}
	}
	return rules
}

func (m *makefile) defaultGoal() string {
	return cmp.Or(strings.TrimSpace(m.expand("$(.DEFAULT_GOAL)")), m.firstTarget)
}

// rule returns the rule that makes a target, and for a pattern rule what its % stands for.
func (m *makefile) rule(target string) (r *rule, stem string) {
	if r := m.rules[target]; r != nil {
		return r, ""
	}
	for _, pattern := range slices.Sorted(maps.Keys(m.rules)) {
		prefix, suffix, isPattern := strings.Cut(pattern, "%")
		rest, hasPrefix := strings.CutPrefix(target, prefix)
		if stem, hasSuffix := strings.CutSuffix(rest, suffix); isPattern && hasPrefix && hasSuffix && pattern != "%" && !m.in.has(target) {
			return m.rules[pattern], stem
		}
	}
	return nil, ""
}

// makesFile reports whether a target is a file, and not a phony target.
func (m *makefile) makesFile(target string, r *rule) bool {
	if phony := m.rules[".PHONY"]; phony != nil && slices.Contains(phony.prerequisites, target) {
		return false
	}
	return strings.ContainsAny(target, "./") || slices.ContainsFunc(r.recipe, func(l recipeLine) bool { return strings.Contains(l.text, "$@") })
}

func (m *makefile) expand(text string) string { return (&expansion{makefile: m}).expand(text) }

// An expansion replaces the references to variables in one piece of a makefile.
type expansion struct {
	makefile  *makefile
	automatic map[string]string
	used      []variable
}

// maxReferences ends the expansion of variables that refer to themselves.
const maxReferences = 200

func (e *expansion) expand(text string) string {
	var result strings.Builder
	for {
		before, after, ok := strings.Cut(text, "$")
		if result.WriteString(before); !ok || after == "" || result.Len() > maxText {
			return result.String()
		}
		var reference string
		reference, text = cutReference(after)
		result.WriteString(e.value(reference))
	}
}

// cutReference splits the text after a $ into a variable reference and the rest. The reference is one
// character, or the content of brackets.
func cutReference(text string) (reference, rest string) {
	if text[0] != '(' && text[0] != '{' {
		return text[:1], text[1:]
	}
	open := 0
	for i, r := range text {
		switch r {
		case '(', '{':
			open++
		case ')', '}':
			if open--; open == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return text[1:], ""
}

func (e *expansion) value(reference string) string {
	if value, ok := e.automatic[reference]; ok {
		return value
	}
	switch function, argument, _ := strings.Cut(reference, " "); {
	case reference == "$":
		return "$"
	case len(e.used) > maxReferences:
	case reference == "shell pwd":
		return e.makefile.in.absolute(".")
	case isOneOf(function, "wildcard abspath realpath strip"):
		return e.expand(argument)
	case function == "call":
		name, _, _ := strings.Cut(argument, ",")
		return e.value(strings.TrimSpace(name))
	case !strings.ContainsAny(reference, " :"):
		v := e.makefile.variables[e.expand(reference)]
		e.used = append(e.used, v)
		return e.expand(v.value)
	}
	return "${unknown}"
}
