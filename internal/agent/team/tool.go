package team

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/run"
)

// Limits on a call, in bytes.
const (
	maxArguments = 256 << 10
	maxResult    = 64 << 10
	// maxLogged is how much of the arguments, and of the result, the log keeps.
	maxLogged = 4 << 10
)

// A tool is a function that an agent can call. The exported fields are sent to clients.
type tool struct {
	Name        string
	Description string
	Schema      json.RawMessage

	// needsTask hides the tool from planners, judges and reviewers.
	needsTask bool
	call      func(ctx context.Context, c *session, args []byte) (string, error)
}

// badArguments wraps an error in a call's arguments. The agent is then shown the tool's usage.
type badArguments struct{ error }

func refuse(format string, args ...any) error { return run.Refusal(fmt.Sprintf(format, args...)) }

// usage describes a tool and its arguments in plain text, for an agent that has not seen its schema.
func (t tool) usage() string {
	var schema struct {
		Properties map[string]struct{ Type, Description string }
		Required   []string
	}
	_ = json.Unmarshal(t.Schema, &schema) // With an unusual schema, this decodes the parts that fit.
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(schema.Properties)), func(name string) bool {
		return slices.Contains(schema.Required, name)
	})
	text := t.Name + ": " + t.Description
	for _, name := range slices.Concat(schema.Required, optional) {
		p := schema.Properties[name]
		kind := cmp.Or(p.Type, "any")
		if !slices.Contains(schema.Required, name) {
			kind += ", optional"
		}
		text += strings.TrimRight(fmt.Sprintf("\n  %q (%s) %s", name, kind, p.Description), " ")
	}
	return text
}

func describeTools(tools []tool) string {
	if len(tools) == 0 {
		return "You have no tools of the team's."
	}
	parts := []string{"Each of your tools takes one JSON object, with the keys listed below it."}
	for _, t := range tools {
		parts = append(parts, t.usage())
	}
	return strings.Join(parts, "\n\n")
}

// compactJSON returns JSON on one line, with map keys sorted and without HTML escapes.
func compactJSON[T any](value T) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Every value here is made of text, or was read from JSON.
	}
	return strings.TrimSuffix(text.String(), "\n")
}
