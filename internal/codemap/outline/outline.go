// Package outline lists what one source file declares and what it uses, from the file's content alone. It
// reads Go with go/parser, and TypeScript, JavaScript and Python with package syntax. It does not resolve
// names across files; package codemap does that. It does no I/O.
package outline

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// File is the outline of a source file.
type File struct {
	// Whole is set for a file that is huge, is generated or does not parse. Such a file counts as one
	// interface, and its Decls, if any, have only names.
	Whole bool `json:",omitempty"`
	// Open is set if the file may export more names than Decls has.
	Open bool `json:",omitempty"`
	// CommonJS is set if the file's default export is the module itself.
	CommonJS bool `json:",omitempty"`
	// Package is the name in a Go file's package clause. Ignored is set if no build includes the file.
	Package string `json:",omitempty"`
	Ignored bool   `json:",omitempty"`

	// Decls are in order of name.
	Decls    []Decl    `json:",omitempty"`
	Refs     []Ref     `json:",omitempty"`
	Mentions []Mention `json:",omitempty"`
}

// Kind is the type of a declaration.
type Kind string

// The kinds that a source file declares.
const (
	Function Kind = "function"
	Method   Kind = "method"
	Field    Kind = "field"
	Type     Kind = "type"
	Class    Kind = "class"
	Constant Kind = "constant"
	Variable Kind = "variable"
	ReExport Kind = "re-export"
	// Import is a name that a Python module imports, which others can import from it.
	Import Kind = "import"
)

// Decl is something that other files can use.
type Decl struct {
	// Name is "Type.Method" for a member of a Go type. It begins with [Star] for a re-export of a whole
	// module.
	Name string
	Kind Kind
	Line int
	// Private is set if only the declaration's own package should use it.
	Private   bool   `json:",omitempty"`
	Signature string `json:",omitempty"`
	// Version is a hash of the signature, and of the signatures in the same file that it mentions. Body is a
	// hash of the whole declaration, and of the declarations in the same file that it mentions.
	Version, Body uint64
	// Parts is set for a class that can gain methods without breaking its users. It has a hash of each part
	// of what Version covers.
	Parts []uint64 `json:",omitempty"`
	// Target is what a re-export or an import stands for.
	Target Name `json:",omitzero"`
	// Types are the names in the signature that other files may declare.
	Types []TypeUse `json:",omitempty"`
	// Members are the exported fields of a Go struct, or the methods of an interface.
	Members []string `json:",omitempty"`
}

// Extends reports whether a declaration has all that an earlier version had, and has at most gained methods.
func (d *Decl) Extends(old *Decl) bool {
	return old.Parts != nil && !slices.ContainsFunc(old.Parts, func(part uint64) bool { return !slices.Contains(d.Parts, part) })
}

// Star is the path that means all of a module.
const Star = "*"

// Name is how a file refers to something.
type Name struct {
	// From is the imported module, or "" for the file's own module or Go package.
	From string `json:",omitempty"`
	// Path is names joined by dots, or "" for the module alone.
	Path string `json:",omitempty"`
}

// Dot returns the name of something within n.
func (n Name) Dot(rest string) Name {
	if n.Path != "" && rest != "" {
		rest = n.Path + "." + rest
	}
	return Name{n.From, cmp.Or(rest, n.Path)}
}

// TypeUse is a name in a signature. Member, if set, is the entry of [Decl.Members] whose type has that name.
type TypeUse struct {
	Name
	Member string `json:",omitempty"`
}

// Ref is a name that a file uses.
type Ref struct {
	Name
	Lines []int32
}

// Mention is text that may refer to an operation, a table or a Go member. Whether it does depends on the
// rest of the repository.
type Mention struct {
	As    MentionKind
	Text  string
	Lines []int32
}

// MentionKind says what a mention may refer to.
type MentionKind uint8

// These are the kinds of mention. The disk cache stores their numbers.
const (
	// MaybeOperation is the name of a function, which may be an operationId.
	MaybeOperation MentionKind = iota
	// MaybeMember is a name after a dot in Go. It may also be an operationId.
	MaybeMember
	MaybeRoute
	MaybeTable
)

// Declared returns the declarations whose names begin with a prefix.
func (f *File) Declared(prefix string) []Decl {
	from, _ := slices.BinarySearchFunc(f.Decls, prefix, func(d Decl, name string) int { return strings.Compare(d.Name, name) })
	to := from
	for to < len(f.Decls) && strings.HasPrefix(f.Decls[to].Name, prefix) {
		to++
	}
	return f.Decls[from:to]
}

// Find returns the declaration of a name, or nil.
func (f *File) Find(name string) *Decl {
	if i, ok := slices.BinarySearchFunc(f.Decls, name, func(d Decl, name string) int { return strings.Compare(d.Name, name) }); ok {
		return &f.Decls[i]
	}
	return nil
}

// Format says how a file is read. The same content in the same format always gives the same outline.
type Format string

const (
	sql           Format = "sql"
	pythonPackage Format = "python-package"
)

// FormatOf returns the format of a source file, or "".
func FormatOf(file string) Format {
	switch {
	case path.Ext(file) == ".sql":
		return sql
	case path.Base(file) == "__init__.py":
		return pythonPackage
	}
	lang, _ := syntax.LanguageOf(file)
	return Format(lang)
}

// MaxSize is the size in bytes of the largest file that is outlined. A larger file counts as one interface.
const MaxSize = syntax.MaxSize

// Opaque returns the outline of a file of which nothing is known.
func Opaque() *File { return &File{Whole: true, Open: true} }

// Read returns the outline of any content. cacheable is false if parsing timed out, since another try may
// succeed.
func (f Format) Read(content []byte) (outline *File, cacheable bool) {
	content = bytes.ToValidUTF8(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("?"))
	lang := syntax.Language(f)
	switch {
	case f == sql:
		return readSQL(string(content)), true
	case lang == syntax.Go:
		return readGo(content), true
	case isGenerated(content):
		return Opaque(), true
	case f == pythonPackage:
		lang = syntax.Python
	}
	tree, err := syntax.Parse(lang, content)
	if err != nil {
		return Opaque(), !errors.Is(err, syntax.ErrTooSlow)
	}
	tree.Close()
	b := newBuilder(string(content))
	if lang == syntax.Python {
		readPython(b, tree.Root(), f == pythonPackage)
	} else {
		readScript(b, tree.Root())
	}
	b.file.Whole = tree.Broken()
	b.file.Open = b.file.Open || tree.Broken()
	return b.finish(), true
}

var generatedHeader = regexp.MustCompile(`(?im)^\s*(//|#|/?\*|""").*(@generated|do not (edit|modify)|(auto|automatically)[- ]?generated (by|from|file)|file (is|was) (auto|automatically)[- ]?generated)`)

// isGenerated reports whether content has a generator's opening comment, or a minifier's long lines.
func isGenerated(content []byte) bool {
	const head, longLine = 400, 1000
	opening := bytes.ToLower(content[:min(len(content), head)])
	mayMatch := bytes.Contains(opening, []byte("generated")) || bytes.Contains(opening, []byte("do not"))
	return mayMatch && generatedHeader.Match(opening) || len(content) > 5*longLine && len(content) > longLine*(1+bytes.Count(content, []byte("\n")))
}
