package document

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"
)

const (
	maxDepth = 64
	// maxWeight limits a document's size with its aliases expanded. The size is the length of its text plus
	// valueWeight for each value.
	maxWeight   = 4 * MaxSize
	valueWeight = 16
)

// parse returns the tree of a text, in which aliases are resolved.
func parse(file Position, text string) (*yaml.Node, error) {
	var root *yaml.Node
	var err error
	// Parse JSON as JSON, because YAML lacks some of its escapes, such as surrogate pairs.
	if plain := withoutComments(text); json.Valid([]byte(plain)) {
		root, err = parseJSON(plain)
	} else {
		root, err = parseYAML(file, text)
	}
	if err != nil {
		return nil, err
	}
	r := resolver{file: file}
	return r.resolve(root, 0)
}

// withoutComments blanks the comments and trailing commas that editors allow in JSON. Other text stays as it is.
func withoutComments(text string) string {
	if !strings.Contains(text, "/") || strings.Count(text, "[")+strings.Count(text, "{") > 100_000 { // hujson does not bound its depth.
		return text
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return text
	}
	return string(plain)
}

func parseYAML(file Position, text string) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := stream.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explain(file, text, err)
		case isNull(root):
			root = doc.Content[0]
		case !isNull(doc.Content[0]):
			return nil, file.atLine(doc.Line).Errorf("a second document begins here; remove the --- or what follows it")
		}
	}
}

const tooDeep = "values are nested more than %d deep"

const cutOff = "the text ends inside a value: it is cut off, or a quote or bracket is not closed"

// explain adds the likely fix to the parser's syntax error.
func explain(file Position, text string, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || syntax.Mark.Line == 0 {
		return file.Errorf("not YAML or JSON: %w", err)
	}
	at := file.atLine(syntax.Mark.Line)
	lines := strings.Split(text, "\n")
	line := lines[min(syntax.Mark.Line, len(lines))-1]
	switch {
	case strings.Contains(syntax.Message, "max depth"):
		return at.Errorf(tooDeep, maxDepth)
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return at.Errorf("this line is a Markdown fence; remove it, and the one that goes with it")
	case syntax.Mark.Index >= utf8.RuneCountInString(text):
		return file.atLine(syntax.ContextMark.Line).Errorf(cutOff)
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && syntax.Stage == yaml.ScannerStage:
		return at.Errorf("%s; indent with spaces, not tabs", syntax.Message)
	default:
		return at.Errorf(`%s; check the indentation and commas, and put quotes around text that holds ": " or brackets, or begins with a sign such as * or @`, syntax.Message)
	}
}

// A resolver replaces aliases with the values that they name. It rejects a tree that is then too large or
// too deep, so other code that walks the tree needs no limit.
type resolver struct {
	file   Position
	weight int
}

func (r *resolver) resolve(n *yaml.Node, depth int) (*yaml.Node, error) {
	at := r.file.atLine(n.Line)
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	r.weight += valueWeight + len(n.Value)
	switch {
	case depth > maxDepth:
		return nil, at.Errorf(tooDeep, maxDepth)
	case r.weight > maxWeight:
		return nil, at.Errorf("too many values, counting those that aliases repeat")
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"):
		// Dropping the ! would turn an exclusion or a command into its opposite.
		return nil, at.Errorf("YAML reads %.60q as a tag; put quotes around text that begins with !", n.Tag)
	}
	for i, child := range n.Content {
		var err error
		if n.Content[i], err = r.resolve(child, depth+1); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }
