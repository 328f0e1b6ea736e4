//nolint:staticcheck // ast.Object is all that tells a local from a package's name without checking types
package outline

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/openapi"
)

type goReader struct {
	*builder
	ast      *ast.File
	position *token.File
	// imports maps the likely name of each imported package to its path.
	imports map[string]string
	// unresolved are the names that the file does not declare.
	unresolved map[*ast.Ident]bool
}

func readGo(content []byte) *File {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", content, parser.ParseComments)
	if err != nil {
		return Opaque()
	}
	g := goReader{newBuilder(string(content)), file, files.File(file.Pos()), map[string]string{}, map[*ast.Ident]bool{}}
	g.file = File{Package: file.Name.Name, Ignored: manifest.GoIgnores(file), Whole: ast.IsGenerated(file)}
	for _, ident := range file.Unresolved {
		g.unresolved[ident] = true
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := likelyName(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if g.imports[name] = imported; name == "." {
			g.refer(Name{imported, Star}, g.line(spec))
		}
		g.refer(Name{From: imported}, g.line(spec))
	}
	for _, decl := range file.Decls {
		g.declaration(decl)
	}
	ast.Inspect(file, g.use)
	return g.finish()
}

// likelyName guesses a package's name from its path, as goimports does.
func likelyName(imported string) string {
	name := path.Base(imported)
	if _, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil && strings.Contains(imported, "/") {
		name = path.Base(path.Dir(imported))
	}
	name = strings.TrimPrefix(name, "go-")
	if i := strings.IndexAny(name, ".-"); i > 0 {
		return name[:i]
	}
	return name
}

// line returns the line of a node. It ignores //line directives, since diffs do.
func (g goReader) line(n ast.Node) int { return g.position.PositionFor(n.Pos(), false).Line }

// name returns the name that an expression refers to, if that name is at the top level of a package.
func (g goReader) name(n ast.Node) (Name, bool) {
	switch n := n.(type) {
	case *ast.Ident:
		if n.Obj != nil {
			return Name{Path: n.Name}, g.ast.Scope.Lookup(n.Name) == n.Obj && n.Obj.Pos() != n.Pos()
		}
		return Name{Path: n.Name}, g.unresolved[n] && !doc.IsPredeclared(n.Name)
	case *ast.SelectorExpr:
		if x, ok := n.X.(*ast.Ident); ok && g.unresolved[x] {
			if imported := g.imports[x.Name]; imported != "" {
				return Name{imported, n.Sel.Name}, true
			}
			return Name{Path: x.Name + "." + n.Sel.Name}, true // x is a variable, or a package whose name differs from its import path.
		}
	}
	return Name{}, false
}

func (g goReader) use(n ast.Node) bool {
	if name, ok := g.name(n); ok {
		g.refer(name, g.line(n))
		if selector, ok := n.(*ast.SelectorExpr); ok {
			as := MaybeMember
			if name.From != "" {
				as = MaybeOperation
			}
			g.mention(as, selector.Sel.Name, g.line(n), g.line(n))
		}
		return false
	}
	switch n := n.(type) {
	case *ast.ImportSpec:
		return false
	case *ast.FuncDecl:
		g.mention(MaybeOperation, n.Name.Name, g.line(n), g.line(n))
	case *ast.SelectorExpr:
		g.mention(MaybeMember, n.Sel.Name, g.line(n.Sel), g.line(n.Sel))
	case *ast.CompositeLit:
		g.keys(n)
	case *ast.CallExpr:
		g.arguments(n)
		return false
	case *ast.BasicLit:
		g.visitString(n, literal{})
	}
	return true
}

// keys decides whether the keys of a composite literal are struct fields or map keys. The parser does not
// distinguish them.
func (g goReader) keys(n *ast.CompositeLit) {
	_, isMap := n.Type.(*ast.MapType)
	for _, element := range n.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			switch key, ok := pair.Key.(*ast.Ident); {
			case ok && isMap:
				g.unresolved[key] = key.Obj == nil
			case ok:
				key.Obj = nil
				g.mention(MaybeMember, key.Name, g.line(key), g.line(key))
			}
		}
	}
}

func (g goReader) arguments(call *ast.CallExpr) {
	var s literal
	if function, ok := call.Fun.(*ast.SelectorExpr); ok {
		s.callee = function.Sel.Name
	}
	ast.Inspect(call.Fun, g.use)
	for _, argument := range call.Args {
		switch a := argument.(type) {
		case *ast.BasicLit:
			g.visitString(a, s)
			s.method = strings.Trim(a.Value, `"`)
			continue
		case *ast.SelectorExpr:
			if method, ok := strings.CutPrefix(a.Sel.Name, "Method"); ok {
				s.method = method
			}
		case *ast.BinaryExpr:
			g.markPlaceholders(a)
		}
		ast.Inspect(argument, g.use)
	}
}

// markPlaceholders makes "/users/" + id read as "/users/{}".
func (g goReader) markPlaceholders(sum *ast.BinaryExpr) {
	left := sum.X
	if inner, ok := left.(*ast.BinaryExpr); ok {
		g.markPlaceholders(inner)
		left = inner.Y
	}
	if text, ok := left.(*ast.BasicLit); ok && strings.HasSuffix(text.Value, `/"`) {
		text.Value = strings.TrimSuffix(text.Value, `"`) + openapi.Placeholder + `"`
	}
}

func (g goReader) visitString(n *ast.BasicLit, s literal) {
	if n.Kind == token.STRING {
		s.text, _ = strconv.Unquote(n.Value)
		s.first, s.last = g.line(n), g.line(n)+strings.Count(n.Value, "\n")
		g.recordString(s)
	}
}
