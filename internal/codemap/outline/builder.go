package outline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// A builder gathers the outline of a file in any language.
type builder struct {
	source string
	file   File
	// locals are the names at the top level of the file, exported or not.
	locals map[string]*local
	// exports maps each exported name to the local that it stands for.
	exports  map[string]export
	refs     map[Name]int
	mentions map[mentionKey]int
}

type export struct {
	local   string
	line    int
	private bool
}

type mentionKey struct {
	MentionKind
	text string
}

// A local is a name that a file declares or imports.
type local struct {
	kind      Kind
	line      int
	signature string
	// shape is a hash of the signature, and body is a hash of the whole text. inShape has the dotted names
	// that the signature mentions, and inBody the names that the whole text mentions.
	shape, body     uint64
	inShape, inBody []string
	types           []TypeUse
	members         []string
	// parts are hashes of the parts of a signature that may gain more. See [Decl.Parts].
	parts []uint64
	// imported is the target of an import, or nil for a declaration.
	imported *Name
	visited  int
}

// maxLocals limits the work of following mentions. A file with more locals counts as one interface.
const maxLocals = 3000

func newBuilder(source string) *builder {
	return &builder{source: source, locals: map[string]*local{}, exports: map[string]export{}, refs: map[Name]int{}, mentions: map[mentionKey]int{}}
}

// declare adds a local. If the name is declared again, as with overloads, the declarations are combined.
func (b *builder) declare(name string, l local) {
	old := b.locals[name]
	switch {
	case old == nil || old.imported != nil:
		b.locals[name] = &l
	case l.imported == nil:
		old.shape, old.body = old.shape*31+l.shape, old.body*31+l.body
		old.inShape, old.inBody = append(old.inShape, l.inShape...), append(old.inBody, l.inBody...)
		old.signature, old.parts = Shorten(old.signature+"; "+l.signature), nil
	}
}

// bind adds an import. The import also counts as a use of its target.
func (b *builder) bind(name string, target Name, line int) {
	b.declare(name, local{line: line, imported: &target, body: hashName(target)})
	b.refer(target, line)
}

// reExport adds an export of target, for which the file has no local name.
func (b *builder) reExport(name string, target Name, line int) {
	if name == Star {
		name += " from " + target.From
	}
	b.bind("export "+name, target, line)
	b.exports[name] = export{local: "export " + name, line: line}
}

func hashName(n Name) uint64 { return xxhash.Sum64String(n.From + "\x00" + n.Path) }

func (b *builder) refer(n Name, line int) {
	i, known := b.refs[n]
	if !known {
		i, b.refs[n] = len(b.file.Refs), len(b.file.Refs)
		b.file.Refs = append(b.file.Refs, Ref{Name: n.clone()})
	}
	b.file.Refs[i].Lines = addLine(b.file.Refs[i].Lines, line)
}

// clone copies the name's strings, so that they do not keep the whole source in memory.
func (n Name) clone() Name { return Name{strings.Clone(n.From), strings.Clone(n.Path)} }

func addLine(lines []int32, line int) []int32 {
	if len(lines) > 0 && lines[len(lines)-1] == int32(line) {
		return lines
	}
	return append(lines, int32(line))
}

func (b *builder) mention(as MentionKind, text string, first, last int) {
	if text == "" {
		return
	}
	i, known := b.mentions[mentionKey{as, text}]
	if !known {
		i, b.mentions[mentionKey{as, text}] = len(b.file.Mentions), len(b.file.Mentions)
		b.file.Mentions = append(b.file.Mentions, Mention{As: as, Text: strings.Clone(text)})
	}
	const maxSpan = 200
	for line := first; line <= min(last, first+maxSpan); line++ {
		b.file.Mentions[i].Lines = addLine(b.file.Mentions[i].Lines, line)
	}
}

func (b *builder) finish() *File {
	if len(b.locals) > maxLocals {
		b.file.Whole, b.file.Open, b.exports = true, true, nil
	}
	file, closure := b.file, newClosure(b.locals)
	for name, e := range b.exports {
		l := b.locals[e.local]
		if l == nil {
			l = &local{kind: Constant, signature: e.local} // The name is a global, or its declaration was not understood.
		}
		d := Decl{Name: strings.Clone(name), Kind: l.kind, Line: cmp.Or(l.line, e.line), Private: e.private}
		switch {
		case file.Whole:
		case l.imported != nil:
			d.Kind, d.Line, d.Target = cmp.Or(l.kind, ReExport), e.line, l.imported.clone()
			d.Signature = Shorten(cmp.Or(d.Target.Path, Star) + " from " + d.Target.From)
			d.Version, d.Body = l.body, l.body
		default:
			d.Signature, d.Members = l.signature, l.members
			d.Version, d.Types = closure.shape(l)
			d.Body, d.Parts = closure.body(l), closure.parts(l)
		}
		file.Decls = append(file.Decls, d)
	}
	slices.SortFunc(file.Decls, func(a, b Decl) int { return strings.Compare(a.Name, b.Name) })
	return &file
}
