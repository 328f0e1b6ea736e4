package outline

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"sort"
	"strings"

	"github.com/cespare/xxhash/v2"
)

func (g goReader) declaration(decl ast.Decl) {
	switch d := decl.(type) {
	case *ast.FuncDecl:
		g.function(d)
	case *ast.GenDecl:
		var repeated *ast.ValueSpec
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				g.typeSpec(s)
			case *ast.ValueSpec:
				if d.Tok == token.VAR || s.Values != nil || repeated == nil {
					repeated = s
				}
				g.valueSpec(d, s, repeated)
			}
		}
	}
}

func (g goReader) function(d *ast.FuncDecl) {
	name, kind, s := d.Name.Name, Function, g.shaper()
	if d.Recv != nil && len(d.Recv.List) == 1 {
		name, kind = typeName(d.Recv.List[0].Type)+"."+name, Method
		_, pointer := d.Recv.List[0].Type.(*ast.StarExpr)
		fmt.Fprint(&s.tokens, pointer)
	} else if name == "init" || name == "main" || isTest(d) {
		return
	}
	if s.write(d.Type); d.Body != nil {
		s.cuts = append(s.cuts, g.span(d.Body))
	}
	s.declare(name, kind, "", d)
}

func isTest(d *ast.FuncDecl) bool {
	if params := d.Type.Params.List; len(params) == 1 && len(typeName(params[0].Type)) == 1 { // *testing.T
		return slices.ContainsFunc([]string{"Test", "Benchmark", "Fuzz"}, func(prefix string) bool { return strings.HasPrefix(d.Name.Name, prefix) })
	}
	return false
}

// typeName returns the name of a receiver's or an embedded field's type.
func typeName(n ast.Expr) string {
	switch n := n.(type) {
	case *ast.Ident:
		return n.Name
	case *ast.SelectorExpr:
		return n.Sel.Name
	case *ast.StarExpr:
		return typeName(n.X)
	case *ast.ParenExpr:
		return typeName(n.X)
	case *ast.IndexExpr:
		return typeName(n.X)
	case *ast.IndexListExpr:
		return typeName(n.X)
	}
	return ""
}

// typeSpec declares a type. Each unexported field of a struct becomes a separate interface, so that changing
// the field does not affect other packages.
func (g goReader) typeSpec(spec *ast.TypeSpec) {
	s := g.shaper()
	fmt.Fprint(&s.tokens, spec.Assign.IsValid())
	s.parameters(spec.TypeParams)
	var fields []*ast.Field
	switch t := spec.Type.(type) {
	case *ast.StructType:
		s.tokens.WriteString("struct")
		fields = t.Fields.List
	case *ast.InterfaceType:
		s.tokens.WriteString("interface")
		fields = t.Methods.List
	default:
		s.write(t)
	}
	_, isStruct := spec.Type.(*ast.StructType)
	for _, field := range fields {
		if field.Names == nil {
			s.field("", field)
		} else if isStruct && !slices.ContainsFunc(field.Names, (*ast.Ident).IsExported) && spec.Name.IsExported() {
			s.cuts = append(s.cuts, g.span(field))
		}
		for _, name := range field.Names {
			if isStruct && !name.IsExported() {
				own := g.shaper()
				own.write(field.Type)
				own.declare(spec.Name.Name+"."+name.Name, Field, "", field)
			} else {
				s.members = append(s.members, strings.Clone(name.Name))
				s.field(name.Name, field)
			}
		}
	}
	s.declare(spec.Name.Name, Type, "type ", spec)
}

// valueSpec declares constants or variables. A constant without a value takes its type and value from
// repeated, the spec that it repeats.
func (g goReader) valueSpec(d *ast.GenDecl, spec, repeated *ast.ValueSpec) {
	for i, name := range spec.Names {
		s, kind := g.shaper(), Variable
		if d.Tok == token.CONST {
			kind = Constant
		}
		if repeated.Type != nil {
			s.write(repeated.Type)
		}
		if values := repeated.Values; values != nil && (kind == Constant || repeated.Type == nil) {
			s.write(values[min(i, len(values)-1)])
		} else if values != nil {
			s.cuts = append(s.cuts, span{g.span(values[0]).start, g.span(spec).end})
		}
		s.declare(name.Name, kind, d.Tok.String()+" ", spec)
	}
}

func (g goReader) span(n ast.Node) span {
	return span{g.position.Offset(n.Pos()), g.position.Offset(n.End())}
}

// A goShaper writes a signature in a form that formatting cannot change.
type goShaper struct {
	goReader
	local
	tokens strings.Builder
	cuts   []span
	// member is the field or method that is being written.
	member string
}

func (g goReader) shaper() *goShaper { return &goShaper{goReader: g} }

func (s *goShaper) field(name string, field *ast.Field) {
	s.member = name
	s.tokens.WriteString(name)
	if s.write(field.Type); field.Tag != nil {
		s.write(field.Tag)
	}
}

// parameters writes the types in a parameter list. It leaves out the names, which callers do not use.
func (s *goShaper) parameters(list *ast.FieldList) {
	s.tokens.WriteString("(")
	for i := 0; list != nil && i < len(list.List); i++ {
		for range max(1, len(list.List[i].Names)) {
			s.write(list.List[i].Type)
		}
	}
}

func (s *goShaper) write(root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		if name, ok := s.name(n); ok {
			if use := (TypeUse{name.clone(), s.member}); len(s.types) < 8*maxTypes && !slices.Contains(s.types, use) {
				s.types = append(s.types, use)
			}
			if name.From == "" {
				s.inShape = append(s.inShape, name.Path)
			}
			s.tokens.WriteString(name.From + " " + name.Path + " ")
			return false
		}
		switch n := n.(type) {
		case *ast.CommentGroup:
			return false
		case *ast.BlockStmt:
			s.cuts = append(s.cuts, s.span(n))
			return false
		case *ast.FuncType:
			s.parameters(n.TypeParams)
			s.parameters(n.Params)
			s.parameters(n.Results)
			s.tokens.WriteString(")")
			return false
		case *ast.Ident:
			s.tokens.WriteString(n.Name)
		case *ast.BasicLit:
			s.tokens.WriteString(n.Value)
		case *ast.BinaryExpr:
			s.tokens.WriteString(n.Op.String())
		case *ast.UnaryExpr:
			s.tokens.WriteString(n.Op.String())
		case *ast.ChanType:
			fmt.Fprint(&s.tokens, "chan", n.Dir)
		default:
			fmt.Fprintf(&s.tokens, "%T", n)
		}
		return true
	})
}

// declare adds a local for the node n. The tokens written so far are its signature.
func (s *goShaper) declare(name string, kind Kind, keyword string, n ast.Node) {
	if name == "_" {
		return
	}
	whole, comments := s.span(n), s.ast.Comments
	for i := sort.Search(len(comments), func(i int) bool { return comments[i].Pos() >= n.Pos() }); i < len(comments) && comments[i].Pos() < n.End(); i++ {
		s.cuts = append(s.cuts, s.span(comments[i]))
	}
	l := s.local
	l.kind, l.line, l.signature = kind, s.goReader.line(n), Shorten(keyword+s.excerpt(whole, s.cuts))
	l.shape, l.body = xxhash.Sum64String(s.tokens.String()), xxhash.Sum64String(s.source[whole.start:whole.end])
	owner, member, isMember := strings.Cut(name, ".")
	ast.Inspect(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			l.inBody = append(l.inBody, n.Name)
		case *ast.SelectorExpr:
			l.inBody = append(l.inBody, owner+"."+n.Sel.Name) // A method may call other methods of its type.
		}
		return true
	})
	s.builder.declare(name, l)
	s.exports[name] = export{local: name, private: !ast.IsExported(owner) || isMember && !ast.IsExported(member)}
}
