package visible

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

var (
	// GitHub shows these tags as text.
	escapedTags = strings.Fields("title textarea style xmp iframe noembed noframes script plaintext")
	// The content of these is not shown.
	hidingTags = strings.Fields("template noscript svg math rp video audio")
	// These have no content, and no end tag.
	emptyTags   = strings.Fields("area base br col embed hr img input link meta source track wbr")
	hidingStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden|(opacity|font-size)\s*:\s*0[a-z%]*\s*(;|$)`)
)

// hiddenElement is the open element whose content is being removed. The zero value means that there is none.
type hiddenElement struct {
	name         string
	start, depth int
	// endsWith, if set, is the paragraph at whose end the page closes the element.
	endsWith ast.Node
}

func (d *document) endHidden(stop int) {
	if d.hidden.name != "" {
		d.replace(d.hidden.start, max(stop, d.hidden.start), "")
	}
	d.hidden = hiddenElement{}
}

// endMark is appended to raw HTML before it is tokenized. If endMark is not read as a tag, the HTML has left
// a comment or a tag open.
const endMark = "<end-mark>"

// html removes the hidden parts of raw HTML. paragraph is the node that holds inline HTML, or nil for an
// HTML block.
func (d *document) html(lines []text.Segment, paragraph ast.Node) {
	var raw []byte
	var offsets []int // offsets maps each byte of raw to the source, where the lines of a quotation or a list have prefixes.
	for _, line := range lines {
		for i := line.Start; i < line.Stop; i++ {
			raw, offsets = append(raw, d.source[i]), append(offsets, i)
		}
	}
	tokens := html.NewTokenizer(io.MultiReader(bytes.NewReader(raw), strings.NewReader(endMark)))
	for at := 0; at < len(raw); {
		kind := tokens.Next()
		tokens.NextIsNotRawText()
		size, start := len(tokens.Raw()), offsets[at]
		if at += size; at > len(raw) || kind == html.ErrorToken {
			d.replace(start, len(d.source), "") // The open comment or tag hides the rest of the page.
			return
		}
		switch stop := offsets[at-1] + 1; kind {
		case html.TextToken:
			d.cutEntities(start, stop)
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			d.tag(tokens.Token(), start, stop, paragraph)
		default:
			d.replace(start, stop, "")
		}
	}
}

// tag removes a hidden or unknown tag. Of a standard tag it keeps only the name and, for a link, the
// address.
func (d *document) tag(tag html.Token, start, stop int, paragraph ast.Node) {
	attributes := map[string]string{}
	for _, a := range slices.Backward(tag.Attr) {
		attributes[a.Key] = a.Val
	}
	_, hidden := attributes["hidden"]
	hidden = hidden || hidingStyle.MatchString(attributes["style"])
	opens := tag.Type != html.EndTagToken && !slices.Contains(emptyTags, tag.Data)
	switch {
	case d.hidden.name == tag.Data && opens:
		d.hidden.depth++
	case d.hidden.name == tag.Data:
		if d.hidden.depth--; d.hidden.depth == 0 {
			d.endHidden(stop)
		}
	case d.hidden.name != "":
	case slices.Contains(escapedTags, tag.Data) && bytes.Count(d.source[start:stop], []byte("<")) == 1:
	case opens && hidden:
		d.hidden = hiddenElement{name: tag.Data, start: start, depth: 1}
	case opens && slices.Contains(hidingTags, tag.Data):
		d.hidden = hiddenElement{name: tag.Data, start: start, depth: 1, endsWith: paragraph}
	case hidden || tag.DataAtom == 0:
		d.replace(start, stop, "")
	case tag.Data == "img":
		d.image(start, stop, attributes["src"])
	default:
		empty := bytes.HasPrefix(bytes.TrimSpace(d.source[stop:]), []byte("</"))
		if tag.Attr = nil; tag.Data == "a" && !empty && address(attributes["href"]) != "" {
			tag.Attr = []html.Attribute{{Key: "href", Val: attributes["href"]}}
		}
		d.replace(start, stop, tag.String())
	}
}
