package toolchain

import (
	"regexp"
	"strings"
)

var (
	justAssignment    = regexp.MustCompile(`^(?:export\s+)?([\w-]+)\s*:=\s*["']([^"']*)["']\s*$`)
	justRecipe        = regexp.MustCompile(`^@?([\w-]+)[^:]*:([^=].*)?$`)
	justInterpolation = regexp.MustCompile(`\{\{\s*(.*?)\s*\}\}`)
)

// readJustfile reads the recipes and plain variables of a justfile as make's rules and variables.
func readJustfile(in folder, file string) *makefile {
	m := newMakefile(in)
	m.variables["justfile_directory()"] = variable{value: in.absolute(".")}
	var current *rule
	for line := range strings.Lines(string(in.read(file))) {
		line = strings.TrimRight(line, "\r\n")
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(line, text) && current != nil {
			text = justInterpolation.ReplaceAllString(strings.ReplaceAll(text, "$", "$$"), "$$($1)")
			if last := len(current.recipe) - 1; last >= 0 && continues(current.recipe[last].text) {
				current.recipe[last].text += "\n" + text
			} else {
				current.recipe = append(current.recipe, recipeLine{text: text})
			}
		} else if parts := justAssignment.FindStringSubmatch(line); parts != nil {
			m.variables[parts[1]] = variable{value: parts[2], file: file}
		} else if parts := justRecipe.FindStringSubmatch(line); parts != nil {
			dependencies, _, _ := strings.Cut(parts[2], "#")
			current = m.addRules(parts[1], strings.NewReplacer("(", " ", ")", " ").Replace(dependencies), rule{file: file})[0]
		}
	}
	return m
}

// continues reports whether the next line of a recipe runs in the same shell as this text.
func continues(text string) bool {
	return strings.HasPrefix(text, "#!") || strings.HasSuffix(text, `\`)
}
