package script

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A use is what a script does with the exit status of a statement.
type use int

const (
	// required means that a failure fails the script.
	required use = iota
	// handled means that the script has its own response to a failure, as on the left of ||.
	handled
	// tested means that a failure is only an answer, as in a condition or under !.
	tested
)

// A rewriter collects the text to insert into a script.
type rewriter struct {
	source string
	file   *syntax.File
	// calls has the least strict use of each command, for the bodies of functions.
	calls      map[string]use
	insertions []insertion
	// pipelines is true if the script needs the shell function that checks pipelines.
	pipelines bool
}

type insertion struct {
	offset uint
	text   string
}

func rewrite(source string, file *syntax.File) string {
	// A function is declared before it is called, so it takes another pass to learn its use.
	var r rewriter
	for calls := map[string]use{}; ; calls = r.calls {
		r = rewriter{source: source, file: file, calls: maps.Clone(calls)}
		if r.list(file.Stmts, required); maps.Equal(calls, r.calls) {
			return r.result()
		}
	}
}

func (r *rewriter) insert(at syntax.Pos, text string) {
	r.insertions = append(r.insertions, insertion{at.Offset(), text})
}

func (r *rewriter) result() string {
	var text strings.Builder
	if r.pipelines {
		text.WriteString(pipelineFunction)
	}
	slices.SortStableFunc(r.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var copied uint
	for _, in := range r.insertions {
		text.WriteString(r.source[copied:in.offset] + in.text)
		copied = in.offset
	}
	return text.String() + r.source[copied:]
}

func (r *rewriter) list(statements []*syntax.Stmt, u use) {
	for _, s := range statements {
		r.statement(s, u)
		// The status of the last statement is already the script's.
		if u == required && escapesErrexit(s) && s != r.file.Stmts[len(r.file.Stmts)-1] {
			r.insert(end(s), "; (exit $?)")
		}
	}
}

func (r *rewriter) statement(s *syntax.Stmt, u use) {
	if s.Negated {
		u = tested
	}
	for _, redirect := range s.Redirs {
		r.substitutions(redirect)
	}
	if stages := stagesOf(s); len(stages) > 1 {
		r.pipeline(s, stages, u)
		return
	}
	switch c := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		left := u
		switch words := jump(c.Y); {
		case c.Op == syntax.AndStmt && len(words) > 1 && words[1].Lit() != "0": // as in a && exit 1
			left = tested
		case c.Op == syntax.OrStmt || words != nil:
			left = max(u, handled)
		}
		r.statement(c.X, left)
		r.statement(c.Y, u)
	case *syntax.Block:
		r.list(c.Stmts, u)
	case *syntax.Subshell:
		r.list(c.Stmts, u)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			r.list(c.Cond, tested)
			r.list(c.Then, u)
		}
	case *syntax.WhileClause:
		r.list(c.Cond, tested)
		r.list(c.Do, u)
	case *syntax.ForClause:
		r.substitutions(c.Loop)
		r.list(c.Do, u)
	case *syntax.CaseClause:
		r.substitutions(c.Word)
		for _, item := range c.Items {
			r.list(item.Stmts, u)
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			r.statement(c.Body, r.calls[c.Name.Value])
		}
	case *syntax.CallExpr:
		if name := program(s); u > r.calls[name] {
			r.calls[name] = u
		}
		if captured := capture(c); captured != nil && u == required {
			r.list(captured.Stmts, u)
		} else {
			r.substitutions(c)
		}
	default:
		r.substitutions(c)
	}
}

// substitutions turns -e off in the command substitutions within a node. The shell
// discards their status, so -e could only cut their output short, and then
// `test -z "$(grep a file; grep b file)"` would pass without looking for b.
func (r *rewriter) substitutions(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		c, ok := n.(*syntax.CmdSubst)
		if ok && len(c.Stmts) > 0 && c.Stmts[0].Cmd != nil {
			r.insert(c.Stmts[0].Pos(), "set +e; ")
		}
		return !ok
	})
}

// capture returns the command substitution of a command such as name=$(...),
// which has the status of that substitution.
func capture(c *syntax.CallExpr) *syntax.CmdSubst {
	if len(c.Args) > 0 || len(c.Assigns) != 1 || c.Assigns[0].Value == nil {
		return nil
	}
	parts := c.Assigns[0].Value.Parts
	if len(parts) == 1 {
		if quoted, ok := parts[0].(*syntax.DblQuoted); ok {
			parts = quoted.Parts
		}
	}
	if len(parts) == 1 {
		if captured, ok := parts[0].(*syntax.CmdSubst); ok && !captured.Backquotes {
			return captured
		}
	}
	return nil
}

// escapesErrexit reports whether a statement can fail without sh -e stopping
// there, and is not a guard.
func escapesErrexit(s *syntax.Stmt) bool {
	c, ok := s.Cmd.(*syntax.BinaryCmd)
	if ok && (c.Op == syntax.AndStmt || c.Op == syntax.OrStmt) {
		return !s.Background && jump(c.Y) == nil
	}
	return !s.Background && s.Negated
}

// jump returns the words of the exit, return, break or continue that ends a statement, if one does.
func jump(s *syntax.Stmt) []*syntax.Word {
	if block, ok := s.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		return jump(block.Stmts[len(block.Stmts)-1])
	}
	if slices.Contains([]string{"exit", "return", "break", "continue"}, program(s)) {
		return s.Cmd.(*syntax.CallExpr).Args
	}
	return nil
}

// program returns the name of the program that a simple command runs, or "".
func program(s *syntax.Stmt) string {
	if c, ok := s.Cmd.(*syntax.CallExpr); ok && len(c.Args) > 0 {
		return path.Base(c.Args[0].Lit())
	}
	return ""
}

// end returns where more text can follow a statement: before its separator, and
// before the bodies of its here-documents.
func end(s *syntax.Stmt) (at syntax.Pos) {
	switch c := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		at = end(c.Y)
	case *syntax.FuncDecl:
		at = end(c.Body)
	case *syntax.TimeClause:
		if at = c.End(); c.Stmt != nil {
			at = end(c.Stmt)
		}
	default:
		at = c.End()
	}
	for _, redirect := range s.Redirs {
		if redirect.Word.End().Offset() > at.Offset() {
			at = redirect.Word.End()
		}
	}
	return at
}
