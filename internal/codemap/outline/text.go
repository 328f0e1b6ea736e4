package outline

import (
	"slices"
	"strings"
	"unicode"

	"github.com/symphony/symphony/internal/codemap/openapi"
	"github.com/symphony/symphony/internal/codemap/table"
)

// maxSignature is the most bytes that a signature takes in a prompt.
const maxSignature = 600

// Shorten truncates a signature to the length that a prompt allows.
func Shorten(signature string) string {
	if len(signature) <= maxSignature {
		return signature
	}
	return strings.ToValidUTF8(signature[:maxSignature-len("…")], "") + "…"
}

// A span is a range of offsets in the source.
type span struct{ start, end int }

// excerpt returns a span of the source on one line, without the cuts.
func (b *builder) excerpt(of span, cuts []span) string {
	slices.SortFunc(cuts, func(a, b span) int { return a.start - b.start })
	var kept strings.Builder
	at := of.start
	for _, cut := range append(cuts, span{of.end, of.end}) {
		if end := min(cut.start, of.end); end > at && kept.Len() < 8*maxSignature {
			kept.WriteString(b.source[at:min(end, at+8*maxSignature)])
		}
		at = max(at, cut.end)
	}
	var text []byte
	for line := range strings.Lines(kept.String()) {
		if line = strings.Join(strings.Fields(line), " "); line == "" || line == ";" || len(text) > maxSignature {
			continue
		}
		switch last := len(text) - 1; {
		case last < 0, strings.IndexByte("([<", text[last]) >= 0, line[0] == '.' && !strings.HasPrefix(line, "..."):
		case strings.IndexByte(")]>", line[0]) >= 0:
			text = []byte(strings.TrimSuffix(string(text), ","))
		case strings.IndexByte("{,;:|&=", text[last]) >= 0, strings.IndexByte("{}|&?:=", line[0]) >= 0,
			strings.HasPrefix(line, "extends "), strings.HasPrefix(line, "implements "):
			text = append(text, ' ')
		default:
			text = append(text, "; "...)
		}
		text = append(text, line...)
	}
	return Shorten(strings.TrimRight(string(text), ";:= "))
}

// A literal is a string in a program.
type literal struct {
	text        string
	first, last int
	// callee is the function that the string is passed to. method is an HTTP method that the same call names.
	callee, method string
}

// tableFunctions are the functions of query builders that take a table's name.
var tableFunctions = strings.Fields("from from_ into table Table knex selectFrom insertInto updateTable deleteFrom")

// recordString records the routes, operations and tables that a string may name.
func (b *builder) recordString(s literal) {
	if len(s.text) > 2 && len(s.text) < 64 && !strings.ContainsFunc(s.text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		if slices.Contains(tableFunctions, s.callee) {
			b.mention(MaybeTable, strings.ToLower(s.text), s.first, s.last)
		} else if s.text[1:] != strings.ToLower(s.text[1:]) && s.text != strings.ToUpper(s.text) {
			b.mention(MaybeOperation, s.text, s.first, s.last) // as in operations["createUser"]
		}
		return
	}
	if s.method == "" {
		s.method = s.callee
	}
	b.mention(MaybeRoute, openapi.RouteIn(s.text, s.method), s.first, s.last)
	for _, name := range table.NamedIn(s.text) {
		b.mention(MaybeTable, name, s.first, s.last)
	}
}

// prismaActions begin the names of the methods of Prisma's models.
var prismaActions = strings.Fields("find create update upsert delete count aggregate group")

// call records a function that is called on an object, as in db.user.findMany().
func (b *builder) call(object, function string, line int) {
	b.mention(MaybeOperation, function, line, line)
	if slices.ContainsFunc(prismaActions, func(action string) bool { return strings.HasPrefix(function, action) }) {
		b.mention(MaybeTable, strings.ToLower(object), line, line)
	}
}

func readSQL(source string) *File {
	b := newBuilder(source)
	_, uses := table.ReadSQL(source)
	for _, use := range uses {
		b.mention(MaybeTable, use.Table, use.First, use.Last)
	}
	return b.finish()
}
