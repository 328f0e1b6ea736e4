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

// Bounds on a call, in bytes.
const (
	maxArguments = 256 << 10
	maxResult    = 64 << 10
	// maxLogged is how much of the arguments, and of the result, the log keeps.
	maxLogged = 4 << 10
)

// A tool is something that an agent can call. Clients get the exported fields.
type tool struct {
	Name        string
	Description string
	Schema      json.RawMessage

	// needsTask keeps a tool from planners, judges and reviewers.
	needsTask bool
	call      func(ctx context.Context, c *session, args []byte) (string, error)
}

// malformed is what is wrong with a call's arguments.
type malformed struct{ error }

func refuse(format string, args ...any) error { return run.Refusal(fmt.Sprintf(format, args...)) }

// usage describes a tool to someone who has no schema before them.
func (t tool) usage() string {
	var schema struct {
		Properties map[string]struct{ Type, Description string }
		Required   []string
	}
	_ = json.Unmarshal(t.Schema, &schema) // Of an unusual schema, this reads what fits.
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

func manual(tools []tool) string {
	if len(tools) == 0 {
		return "You have no tools of the team's."
	}
	parts := []string{"Each of your tools takes one JSON object, with the keys listed beneath it."}
	for _, t := range tools {
		parts = append(parts, t.usage())
	}
	return strings.Join(parts, "\n\n")
}

// compact returns JSON on one line, with keys in order and text as it was written.
func compact[T any](value T) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Every value here is made of text, or was read from JSON.
	}
	return strings.TrimSuffix(text.String(), "\n")
}
