package document

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// YAML writes a value's JSON form as YAML that [Read] reads back.
func YAML[T any](value T) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("write %T: %w", value, err)
	}
	root, err := parseJSON(string(data))
	if err != nil {
		return nil, err
	}
	inlineShortLists(root)
	return yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// inlineShortLists puts each short list of single words on one line.
func inlineShortLists(n *yaml.Node) {
	words := n.Kind == yaml.SequenceNode && len(n.Content) <= 4
	for _, child := range n.Content {
		inlineShortLists(child)
		words = words && child.Kind == yaml.ScalarNode && !strings.ContainsAny(child.Value, " \n")
	}
	if words {
		n.Style = yaml.FlowStyle
	}
}
