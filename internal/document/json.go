package document

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// parseJSON builds the same tree from JSON as the YAML parser does from YAML.
func parseJSON(text string) (*yaml.Node, error) {
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	for line := 1; len(open) > 1 || len(top.Content) == 0; {
		from := tokens.InputOffset()
		token, err := tokens.Token()
		if err != nil {
			return nil, fmt.Errorf("read JSON: %w", err)
		}
		line += strings.Count(text[from:tokens.InputOffset()], "\n")

		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		parent := open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind, open = yaml.MappingNode, append(open, n)
		case json.Delim('['):
			n.Kind, open = yaml.SequenceNode, append(open, n)
		case nil:
			n.Tag, n.Value = "!!null", "null"
		default:
			n.Value = fmt.Sprint(token)
			if _, quoted := token.(string); quoted {
				n.Tag = "!!str"
			}
		}
		parent.Content = append(parent.Content, n)
	}
	return top.Content[0], nil
}
