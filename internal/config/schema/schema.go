// Package schema makes JSON Schemas of the files that users write, for their editors. The structure comes
// from the Go types that those files are read into, and the descriptions come from keys.txt.
package schema

import (
	_ "embed"
	"encoding"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
)

var files = map[string]reflect.Type{
	"settings": reflect.TypeFor[config.Settings](),
	"plan":     reflect.TypeFor[plan.Plan](),
	"workflow": reflect.TypeFor[plan.Workflow](),
}

// Names lists the kinds of file.
var Names = []string{"settings", "plan", "workflow"}

// URL returns the address at which Symphony's repository publishes the schema of a kind of file.
func URL(name string) string {
	return "https://raw.githubusercontent.com/symphony/symphony/main/schemas/" + name + ".json"
}

// Of returns the schema of a kind of file, or nil if the name is unknown. The schema has only the usual
// spelling of each key, so an editor marks other spellings although Symphony accepts them.
func Of(name string) *jsonschema.Schema {
	if files[name] == nil {
		return nil
	}
	s := schemaOf(files[name])
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", "Symphony "+name
	return s
}

// scalar lists the JSON types that are read as text, so that the id 1 or the command true needs no quotes.
var scalar = []string{"string", "number", "boolean"}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	pointer := reflect.PointerTo(t)
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case t.Kind() == reflect.String || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Types: scalar}
	case t.Kind() == reflect.Slice: // One item may stand for a list of it.
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: schemaOf(t.Elem())}, schemaOf(t.Elem())}}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem())}
	case t.Kind() == reflect.Struct:
		s := object(t)
		if pointer.Implements(reflect.TypeFor[document.Shorthand]()) {
			s.Type, s.Types = "", append([]string{"object"}, scalar...)
		}
		return s
	case t.Kind() == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	}
	return &jsonschema.Schema{Type: "number"}
}

func object(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	s.PatternProperties = map[string]*jsonschema.Schema{`^(x-|\$schema$)`: {}}
	for _, key := range document.Keys(t) {
		property := schemaOf(key.Type)
		var values string
		property.Description, values = describeKey(key.Owner.Name() + "." + key.Name)
		for value := range strings.FieldsSeq(values) {
			property.Enum = append(property.Enum, value)
		}
		s.Properties[key.Name], s.PropertyOrder = property, append(s.PropertyOrder, key.Name)
		if key.Required {
			s.Required = append(s.Required, key.Name)
		}
	}
	return s
}

//go:embed keys.txt
var keys string

func describeKey(key string) (description, values string) {
	_, rest, _ := strings.Cut(keys, "\n"+key+" | ")
	line, _, _ := strings.Cut(rest, "\n")
	description, values, _ = strings.Cut(line, " | ")
	return description, values
}
