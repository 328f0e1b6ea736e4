package visible

import (
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// WithoutQuotes removes the block quotes from Markdown, so that only its author's own words are left.
func WithoutQuotes(source string) string {
	d := &document{source: []byte(source)}
	root := goldmark.DefaultParser().Parse(text.NewReader(d.source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // It returns no error.
		if _, quote := node.(*ast.Blockquote); !quote || !entering {
			return ast.WalkContinue, nil
		}
		d.replace(node.Pos(), d.startOfNext(node), "")
		return ast.WalkSkipChildren, nil
	})
	return d.page().Text
}

// startOfNext returns the offset of the line on which the first block after node begins.
func (d *document) startOfNext(node ast.Node) int {
	for ; node != nil; node = node.Parent() {
		if next := node.NextSibling(); next != nil {
			start := next.Pos()
			for start > 0 && d.source[start-1] != '\n' {
				start--
			}
			return start
		}
	}
	return len(d.source)
}
