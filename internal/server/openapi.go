package server

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
)

type object = map[string]any

// customSchemas are for the types whose JSON form cannot be derived from their Go type.
var customSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[document.Duration](): {Type: "string", Description: "Such as 90s or 1h30m."},
	reflect.TypeFor[report.Duration]():   {Type: "number", Description: "Seconds on the run's own clock."},
	reflect.TypeFor[run.Verb]():          {Type: "string", Enum: []any{run.Approve, run.Reject, run.Retry, run.Reply, run.Skip, run.CancelTask}},
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func (a *api) getDescription(w http.ResponseWriter, _ *http.Request) error {
	d, paths := describer{schemas: object{}}, map[string]object{}
	for _, r := range a.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = d.operation(r)
	}
	if d.err != nil {
		return d.err
	}
	writeJSON(w, http.StatusOK, object{
		"openapi": "3.1.0", "info": object{"title": "Symphony", "version": "1"},
		"paths": paths, "security": []object{{"token": []string{}}},
		"components": object{"schemas": d.schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	})
	return nil
}

type describer struct {
	schemas object
	err     error
}

func (d *describer) operation(r route) object {
	parameters := []object{}
	for _, name := range wildcard.FindAllStringSubmatch(r.pattern, -1) {
		parameters = append(parameters, object{"name": name[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for _, p := range r.parameters {
		parameters = append(parameters, object{"name": p.name, "in": p.in, "description": p.about, "schema": p.schema})
	}
	responses := object{
		fmt.Sprint(r.status): object{"description": http.StatusText(r.status), "content": d.content(r.media, r.answer)},
		"default":            object{"description": "A problem.", "content": d.content(jsonText, reflect.TypeFor[Problem]())},
	}
	if r.media == eventStream {
		responses["204"] = object{"description": "The run is over, and has no further event."}
	}
	operation := object{"operationId": r.name, "summary": r.summary, "parameters": parameters, "responses": responses}
	if r.body != nil {
		operation["requestBody"] = object{"required": true, "content": d.content(jsonText, r.body)}
	}
	return operation
}

func (d *describer) content(media string, t reflect.Type) object {
	if t == nil {
		return object{media: object{}}
	}
	return object{media: object{"schema": d.schema(t)}}
}

func (d *describer) schema(t reflect.Type) object {
	if t.Kind() == reflect.Slice {
		return object{"type": "array", "items": d.schema(t.Elem())}
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: customSchemas})
	if d.schemas[t.Name()] = schema; err != nil {
		d.err = err
	}
	return object{"$ref": "#/components/schemas/" + t.Name()}
}
