package toolchain

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An adapter rewrites one gate's command so that the command has no problem calls.
type adapter struct {
	in       folder
	kind     gateKind
	files    []string
	problems []problemCall
}

// adapt returns a command that verifies the same things as the gate, without the problem calls. ok is false
// if no such command is certain.
//
// A formatter is dropped, and is not switched to its verifying mode. The formatter passed on files of any
// format, so that mode could fail on files that the repository has always accepted.
func (a adapter) adapt(command string, calls []call) (adapted string, ok bool) {
	if target, isMake := strings.CutPrefix(command, "make "); isMake {
		adapted = a.skipFormatting(target, calls)
	} else if code := a.inline(command, 0); code != "" {
		adapted = withInstalledPrograms(code, a.in)
	}
	remaining := trace(adapted, a.in, a.files).calls
	return adapted, len(problemCalls(remaining, a.kind)) == 0 && slices.ContainsFunc(remaining, func(c call) bool { return !isOneOf(c.words[0], "make sh yarn true echo") })
}

// skipFormatting returns a make command that skips the prerequisites that only format files.
func (a adapter) skipFormatting(goal string, calls []call) string {
	words := []string{"make"}
	for _, p := range a.problems {
		onlyFormats := !slices.ContainsFunc(calls, func(c call) bool {
			m, ok := misuseOf(c)
			return c.target == p.target && c.words[0] != "echo" && (!ok || m.behaviour != formats)
		})
		if onlyFormats && p.target != "" && p.target != goal && !slices.Contains(words, p.target) {
			words = append(words, "-o", p.target)
		}
	}
	return quote(append(words, goal)...)
}

func (a adapter) isProblem(c call) bool {
	return slices.ContainsFunc(a.problems, func(p problemCall) bool { return slices.Equal(p.words, c.words) })
}

// maxInlined limits the nesting of inlined package scripts.
const maxInlined = 8

// inline corrects the problem calls in shell code, and inlines the package scripts that contain such a call.
// It returns "" if it cannot, or if the code reads npm's variables.
func (a adapter) inline(code string, nesting int) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil || nesting > maxInlined || strings.Contains(code, "npm_") {
		return ""
	}
	var commands []*syntax.CallExpr
	syntax.Walk(file, func(node syntax.Node) bool {
		c, ok := node.(*syntax.CallExpr)
		if ok && len(c.Args) > 0 {
			commands = append(commands, c)
		}
		return !ok
	})
	changesFolder := slices.ContainsFunc(commands, func(c *syntax.CallExpr) bool { return isOneOf(c.Args[0].Lit(), "cd pushd") })
	// Replacing from the end keeps the earlier offsets valid.
	for _, c := range slices.Backward(commands) {
		start, end := c.Pos().Offset(), c.End().Offset()
		if !slices.ContainsFunc(trace(code[start:end], a.in, a.files).calls, a.isProblem) {
			continue
		}
		replacement := correctedCommand(code, c, a.in)
		if steps := scriptSteps(c, a.in); len(steps) > 0 && !changesFolder {
			replacement = a.inlineSteps(steps, nesting)
			if prefix := code[start:c.Args[0].Pos().Offset()]; replacement != "" && (prefix != "" || code[start:end] != strings.TrimSpace(code)) {
				replacement = prefix + asOneCommand(replacement)
			}
		}
		if replacement == "" {
			return ""
		}
		code = code[:start] + replacement + code[end:]
	}
	return strings.TrimSuffix(strings.TrimPrefix(code, "true && "), " && true")
}

// scriptSteps returns the steps of the package script in the same folder that a command runs, if it runs one.
func scriptSteps(c *syntax.CallExpr, in folder) []scriptStep {
	words := callSite{in: in}.words(c.Args)
	if !isOneOf(first(words), "npm pnpm yarn bun") || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, unknown) }) {
		return nil
	}
	command := parseManagerCommand(words[0], words[1:])
	if command.dir != "" || command.inMembers || command.exec || len(command.words) == 0 {
		return nil
	}
	m, _ := readManifest(in)
	return m.steps(command.words[0], command.words[1:])
}

func (a adapter) inlineSteps(steps []scriptStep, nesting int) string {
	var commands []string
	for _, step := range steps {
		code := a.inline(step.code, nesting+1)
		if code == "" {
			return ""
		} else if len(steps) > 1 {
			code = asOneCommand(code)
		}
		commands = append(commands, code)
	}
	return strings.Join(commands, " && ")
}

// correctedCommand returns the code of a simple command with every misuse corrected, or "" if a misuse has
// no correction.
func correctedCommand(code string, c *syntax.CallExpr, in folder) string {
	var words []string
	for _, arg := range c.Args {
		words = append(words, code[arg.Pos().Offset():arg.End().Offset()])
	}
	for range misuses { // One call can have several misuses, as in jest -u --watch.
		found := problemCalls(trace(strings.Join(words, " "), in, nil).calls, testing)
		switch {
		case len(found) == 0:
			return code[c.Pos().Offset():c.Args[0].Pos().Offset()] + strings.Join(words, " ")
		case found[0].origin != "":
			return ""
		case found[0].behaviour == formats:
			return "true"
		}
		words = found[0].corrected(words)
	}
	return ""
}

// asOneCommand makes shell code a simple command, so that it can follow variable assignments.
func asOneCommand(code string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err == nil && len(file.Stmts) == 1 && file.Stmts[0].Cmd != nil && int(file.Stmts[0].Cmd.End().Offset()) == len(code) && !file.Stmts[0].Negated {
		if _, ok := file.Stmts[0].Cmd.(*syntax.CallExpr); ok {
			return code
		}
	}
	return "sh -c " + quote(code)
}

// withInstalledPrograms wraps the code of a package script so that it finds the same programs as under the
// package manager.
func withInstalledPrograms(code string, in folder) string {
	search := ""
	for at, up := in, "$PWD"; ; at, up = at.sub(".."), up+"/.." {
		if m, ok := readManifest(at); ok {
			if managerOf(at, m).installLocked == yarnBerry.installLocked {
				// Yarn 2 and later may have no node_modules.
				return "yarn exec " + quote(code)
			}
			search += up + "/node_modules/.bin:"
		}
		if at.dir == "." {
			return `PATH="` + search + `$PATH" ` + asOneCommand(code)
		}
	}
}
