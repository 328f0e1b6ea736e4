package toolchain

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Scripts returns, sorted, the paths of the files in the repository that a
// shell command runs as scripts. Whoever can edit one decides the command's
// verdict. Files that are only arguments, or tests given to a test runner, are
// not among them.
//
// It follows cd, sh -c, symbolic links and the scripts of package.json, but
// does not read the scripts that it finds, nor expand variables.
func Scripts(command string, root fs.FS) []string {
	t := tracer{scripts: map[string]bool{}}
	t.shell(command, folder{root, "."})
	return slices.Sorted(maps.Keys(t.scripts))
}

// maxCommands ends the trace of scripts that call each other without end.
const maxCommands = 200

type tracer struct {
	scripts  map[string]bool
	commands int
}

func (t *tracer) shell(command string, in folder) {
	if t.commands++; t.commands > maxCommands {
		return
	}
	// A shell runs the lines before a syntax error, so those count. The sequence
	// ends by itself at an error, and can panic if the loop is left early.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(command)) {
		if err == nil {
			in = t.walk(statement, in)
		}
	}
}

// walk returns the folder that the shell is in afterwards.
func (t *tracer) walk(node syntax.Node, in folder) folder {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			if n != node {
				t.walk(n, in)
				return false
			}
		case *syntax.CallExpr:
			words := make([]string, len(n.Args))
			for i, word := range n.Args {
				words[i] = literal(word.Parts)
			}
			if len(words) > 1 && words[0] == "cd" {
				in = in.sub(words[len(words)-1])
			} else {
				t.call(words, in)
			}
		}
		return true
	})
	return in
}

var escape = regexp.MustCompile(`\\(.)`)

// literal returns a word's text, with "$" for what only running it would tell.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteString("$")
		}
	}
	return text.String()
}

// add records a file, and the files that it links to.
func (t *tracer) add(name string, in folder) {
	file := in.path(name)
	if !in.has(name) || t.scripts[file] || slices.Contains(strings.Split(file, "/"), "node_modules") {
		return
	}
	t.scripts[file] = true
	if target, err := fs.ReadLink(in.root, file); err == nil {
		t.add(target, folder{in.root, path.Dir(file)})
	}
}
