package toolchain

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A tracer follows a shell command without running it. It follows cd, sh -c, package scripts, make targets,
// just recipes, and the shell scripts of the test harness.
type tracer struct {
	// files lists the repository. If it is nil, the trace does not enter workspace members.
	files []string
	// calls are the simple commands that the trace met, in order.
	calls []call
	// scripts are the files of the command's test harness.
	scripts map[string]bool
	traced  map[string]bool
}

// A call is a simple command. A wrapper such as env or npx is one call, and what it runs is another.
type call struct {
	callSite
	words []string
}

// A callSite is the context in which a command is run.
type callSite struct {
	in    folder
	depth depth
	// nesting counts the pieces of shell code that lead here.
	nesting int
	// origin names the package script, target or file that holds the command.
	origin string
	// target is the target of the gate's own makefile that leads to the command. It is set only for a target
	// with no prerequisites.
	target string
	// script is the shell script that holds the command, if any.
	script    string
	variables map[string]string

	// inMember is set if a script of a workspace member leads to the command.
	inMember bool
	// observed is set if the command's output is examined or kept, or if the command is given input.
	observed bool
	// optional is set if the command runs only under some condition.
	optional bool
	// supervised is set if something else ends the command, or nothing waits for it.
	supervised bool
}

// A depth is how far a command is from the gate.
type depth int

const (
	inGate   depth = iota // in the gate's command, or in a package script
	inRecipe              // in a recipe of make or just
	inScript              // in a shell script
)

// These limits end the trace of scripts that call each other without end.
const (
	maxNesting = 32
	maxTraced  = 20000
)

func trace(command string, in folder, files []string) *tracer {
	t := &tracer{files: files, scripts: map[string]bool{}, traced: map[string]bool{}}
	t.shell(command, callSite{in: in})
	return t
}

// firstVisit marks what as traced from this call site. It returns false if what was traced before, or if the
// trace has reached a limit.
func (t *tracer) firstVisit(what string, at callSite) bool {
	key := fmt.Sprint(what, at.in.dir, at.origin, at.depth, at.observed, at.optional, at.supervised)
	if t.traced[key] || at.nesting > maxNesting || len(t.traced) >= maxTraced {
		return false
	}
	t.traced[key] = true
	return true
}

// shell traces shell code, and returns the call site with the folder and variables that the code leaves.
func (t *tracer) shell(code string, at callSite) callSite {
	if !t.firstVisit(code, at) {
		return at
	}
	at.nesting++
	// A shell runs the lines before a syntax error, so those lines count. The iterator ends by itself at an
	// error, and can panic if the loop breaks early.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(code)) {
		if err == nil {
			at = t.walk(statement, at)
		}
	}
	return at
}

// walk traces a node, and returns the call site with the folder and variables that the node leaves.
func (t *tracer) walk(node syntax.Node, at callSite) callSite {
	inner := at
	switch n := node.(type) {
	case *syntax.Stmt:
		inner.supervised = at.supervised || n.Background
		inner.observed = at.observed || slices.ContainsFunc(n.Redirs, carriesData)
		inner = t.children(n, inner)
	case *syntax.Subshell:
		t.children(n, inner)
		return at
	case *syntax.CmdSubst, *syntax.ProcSubst:
		inner.observed = true
		t.children(n, inner)
		return at
	case *syntax.FuncDecl:
		inner.optional = true
		t.children(n, inner)
		return at
	case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause:
		inner.optional = true
		inner = t.children(n, inner)
	case *syntax.BinaryCmd:
		inner = t.binary(n, inner)
	case *syntax.Assign:
		t.children(n, inner)
		if n.Name != nil && n.Value != nil {
			inner = inner.with(n.Name.Value, at.text(n.Value.Parts))
		}
	case *syntax.CallExpr:
		inner = t.command(at.words(n.Args), t.children(n, inner))
	default:
		inner = t.children(n, inner)
	}
	at.in, at.variables = inner.in, inner.variables
	return at
}

func (t *tracer) children(node syntax.Node, at callSite) callSite {
	syntax.Walk(node, func(child syntax.Node) bool {
		if child != node && child != nil {
			at = t.walk(child, at)
		}
		return child == node
	})
	return at
}

func (t *tracer) binary(c *syntax.BinaryCmd, at callSite) callSite {
	if c.Op == syntax.AndStmt || c.Op == syntax.OrStmt {
		at = t.walk(c.X, at)
		at.optional = at.optional || c.Op == syntax.OrStmt || isCondition(c.X)
		return t.walk(c.Y, at)
	}
	left, right := at, at
	left.observed, right.observed = at.observed || !runs(c.Y, "tee", "cat"), true
	t.walk(c.X, left)
	t.walk(c.Y, right)
	return at
}

func isCondition(s *syntax.Stmt) bool {
	switch c := s.Cmd.(type) {
	case *syntax.TestClause:
		return true
	case *syntax.BinaryCmd:
		return isCondition(c.X) || isCondition(c.Y)
	}
	return runs(s, "test", "[", "command", "which")
}

// runs reports whether a statement is a call of one of the programs.
func runs(s *syntax.Stmt, programs ...string) bool {
	c, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(c.Args) > 0 && slices.Contains(programs, c.Args[0].Lit())
}

// carriesData reports whether a redirection feeds a command, or keeps its output as more than a log.
func carriesData(r *syntax.Redirect) bool {
	file := callSite{}.text(r.Word.Parts)
	return r.N == nil && r.Op != syntax.DplOut && file != "/dev/null" && !strings.Contains(path.Base(file), "log")
}

// with returns a copy of the call site in which a shell variable is set.
func (s callSite) with(name, value string) callSite {
	variables := map[string]string{}
	maps.Copy(variables, s.variables)
	variables[name] = value
	s.variables = variables
	return s
}
