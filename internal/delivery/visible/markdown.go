package visible

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extra "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Page is what a reader sees of some Markdown.
type Page struct {
	// Text is the source without its hidden parts. The rest is as its author typed it.
	Text string
	// Images are the addresses of the images, each of which is "[image]" in the text.
	Images []string
}

// Markdown returns what a page shows of GitHub-flavoured Markdown.
func Markdown(source string) Page {
	d := &document{source: []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)), links: map[ast.Node]text.Segment{}}
	root := parser.NewParser(
		parser.WithBlockParsers(append(parser.DefaultBlockParsers(), util.Prioritized(extension.NewFootnoteBlockParser(), 999))...),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(extension.NewFootnoteParser(), 101),
			util.Prioritized(linkParser{parser.NewLinkParser(), d.links}, 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewRawHTMLParser(), 400),
		),
		parser.WithParagraphTransformers(append(parser.DefaultParagraphTransformers(), util.Prioritized(extension.NewTableParagraphTransformer(), 200))...),
	).Parse(text.NewReader(d.source))
	_ = ast.Walk(root, d.visit) // visit returns no error.
	d.endHidden(len(d.source))
	d.cutFootnotes()
	return d.page()
}

// A document is Markdown source, with the cuts that remove its hidden parts.
type document struct {
	source []byte
	cuts   []cut
	// links holds, for each link and image, the part of the source that follows its text: "](address)".
	links     map[ast.Node]text.Segment
	footnotes []*extra.Footnote
	citations []*extra.FootnoteLink
	hidden    hiddenElement
}

// A cut replaces a part of the source. If that part is an image, image is its address.
type cut struct {
	start, stop int
	with, image string
}

func (d *document) replace(start, stop int, with string) {
	d.cuts = append(d.cuts, cut{start: start, stop: stop, with: with})
}

func (d *document) image(start, stop int, address string) {
	d.cuts = append(d.cuts, cut{start, stop, "[image]", address})
}

func (d *document) page() (p Page) {
	slices.SortStableFunc(d.cuts, func(a, b cut) int { return cmp.Or(a.start-b.start, b.stop-a.stop) })
	var shown strings.Builder
	at := 0
	for _, c := range d.cuts {
		if c.start >= at { // A cut that starts earlier is inside a part that was already removed.
			shown.Write(d.source[at:c.start])
			if shown.WriteString(c.with); c.image != "" {
				p.Images = append(p.Images, c.image)
			}
		}
		at = max(at, c.stop)
	}
	shown.Write(d.source[at:])
	p.Text = strings.TrimRightFunc(strings.TrimLeft(Text(shown.String()), "\n"), unicode.IsSpace)
	return p
}

// language is the only part of a code fence's first line that has an effect on the page.
var language = regexp.MustCompile(`^[\w+#.-]{1,20}(\s|$)`)

func (d *document) visit(node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		if d.hidden.endsWith == node {
			d.endHidden(end(node))
		}
		return ast.WalkContinue, nil
	}
	switch n := node.(type) {
	case *ast.CodeSpan:
		return ast.WalkSkipChildren, nil
	case *ast.Text:
		d.cutEntities(n.Segment.Start, n.Segment.Stop)
	case *ast.HTMLBlock:
		lines := n.Lines().Sliced(0, n.Lines().Len())
		if n.HasClosure() {
			lines = append(slices.Clone(lines), n.ClosureLine)
		}
		d.html(lines, nil)
	case *ast.RawHTML:
		d.html(n.Segments.Sliced(0, n.Segments.Len()), n.Parent())
	case *ast.LinkReferenceDefinition:
		d.replace(n.Pos(), end(n), "")
	case *ast.Image:
		d.image(n.Pos(), d.links[n].Stop, string(n.Destination))
		return ast.WalkSkipChildren, nil
	case *ast.Link:
		if tail := d.links[n]; d.showsSomething(n) {
			d.replace(tail.Start, tail.Stop, "]("+address(string(n.Destination))+")")
		} else {
			d.replace(n.Pos(), tail.Stop, "")
		}
	case *ast.FencedCodeBlock:
		if n.Info != nil {
			d.replace(n.Info.Segment.Start, n.Info.Segment.Stop, strings.TrimSpace(language.FindString(string(n.Info.Value(d.source)))))
		}
	case *extra.TableRow: // Cells beyond the header's are not shown.
		last := max(end(n), n.Pos())
		if rest, _, _ := bytes.Cut(d.source[last:], []byte("\n")); len(bytes.Trim(rest, " \t|")) > 0 {
			d.replace(last, last+len(rest), " |")
		}
	case *extra.Footnote:
		d.footnotes = append(d.footnotes, n)
	case *extra.FootnoteLink:
		d.citations = append(d.citations, n)
	}
	return ast.WalkContinue, nil
}

// end returns the offset at which a block's last line ends.
func end(node ast.Node) (stop int) {
	if node.Type() == ast.TypeInline {
		return 0
	}
	if n := node.Lines().Len(); n > 0 {
		stop = node.Lines().At(n - 1).Stop
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		stop = max(stop, end(child))
	}
	return stop
}

// showsSomething reports whether a link has visible content. Only then can a reader point at the link and
// see its address.
func (d *document) showsSomething(link *ast.Link) bool {
	for child := link.FirstChild(); child != nil; child = child.NextSibling() {
		words, isText := child.(*ast.Text)
		if isText && strings.TrimSpace(Text(html.UnescapeString(string(words.Value(d.source))))) != "" || !isText && child.Kind() != ast.KindRawHTML {
			return true
		}
	}
	return false
}

// address returns a link's destination, or "" if it has spaces and so could hide a message.
func address(destination string) string {
	if strings.ContainsFunc(html.UnescapeString(destination), unicode.IsSpace) {
		return ""
	}
	return destination
}

var entity = regexp.MustCompile(`&#?\w+;`)

// cutEntities removes the character references that stand for invisible characters, such as &#xE0041;.
func (d *document) cutEntities(start, stop int) {
	for _, at := range entity.FindAllIndex(d.source[start:stop], -1) {
		if Text(html.UnescapeString(string(d.source[start+at[0]:start+at[1]]))) == "" {
			d.replace(start+at[0], start+at[1], "")
		}
	}
}

// cutFootnotes cuts the footnotes that no visible text cites. The others get numbers, as they do on the page.
func (d *document) cutFootnotes() {
	cuts := slices.Clone(d.cuts)
	for _, note := range d.footnotes {
		cuts = append(cuts, cut{start: note.Pos(), stop: end(note)})
	}
	number := func(start, index int) {
		d.replace(start, start+bytes.IndexByte(d.source[start:], ']')+1, fmt.Sprintf("[^%d]", index))
	}
	cited := map[int]bool{}
	for _, c := range d.citations {
		hidden := slices.ContainsFunc(cuts, func(gone cut) bool { return gone.start <= c.Pos() && c.Pos() < gone.stop })
		cited[c.Index] = cited[c.Index] || !hidden
		number(c.Pos(), c.Index)
	}
	for _, note := range d.footnotes {
		if number(note.Pos(), note.Index); !cited[note.Index] {
			d.replace(note.Pos(), max(end(note), note.Pos()+len(note.Ref)+len("[^]:")), "")
		}
	}
}

// linkParser records where links end, which the syntax tree does not.
type linkParser struct {
	parser.InlineParser
	tails map[ast.Node]text.Segment
}

func (p linkParser) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, before := block.Position()
	node := p.InlineParser.Parse(parent, block, pc)
	_, after := block.Position()
	p.tails[node] = text.NewSegment(before.Start, after.Start)
	return node
}

func (p linkParser) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, block, pc)
}
