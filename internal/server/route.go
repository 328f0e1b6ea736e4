package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"

	"github.com/symphony/symphony/internal/document"
)

// The media types of answers.
const (
	jsonText    = "application/json"
	eventStream = "text/event-stream"
	metricsText = "text/plain"
)

// route is a handler and its OpenAPI description. The described types come from the handler's signature.
type route struct {
	name, pattern, summary string
	parameters             []parameter
	body, answer           reflect.Type // nil unless it is JSON
	status                 int
	media                  string
	serve                  handler
}

// parameter is an optional argument of a request. in says where it goes: "query" or "header".
type parameter struct {
	name, in, about string
	schema          object
}

var (
	countSchema = object{"type": "integer", "minimum": 0}
	textSchema  = object{"type": "string"}
)

func inQuery(name string, schema object, about string) parameter {
	return parameter{name, "query", about, schema}
}

func (r route) with(parameters ...parameter) route {
	r.parameters = parameters
	return r
}

func raw(name, path, summary, media string, serve handler) route {
	return route{name: name, pattern: "GET " + path, summary: summary, status: http.StatusOK, media: media, serve: serve}
}

func get[Answer any](name, path, summary string, do func(*http.Request) (Answer, error)) route {
	return answering(name, "GET "+path, summary, http.StatusOK, do)
}

// act is a POST that needs no body.
func act[Answer any](name, path, summary string, do func(*http.Request) (Answer, error)) route {
	return answering(name, "POST "+path, summary, http.StatusOK, do)
}

func send[Body, Answer any](name, pattern, summary string, status int, do func(*http.Request, Body) (Answer, error)) route {
	r := answering(name, pattern, summary, status, func(r *http.Request) (answer Answer, err error) {
		var body Body
		if err := readBody(r, &body); err != nil {
			return answer, err
		}
		return do(r, body)
	})
	r.body = reflect.TypeFor[Body]()
	return r
}

func answering[Answer any](name, pattern, summary string, status int, do func(*http.Request) (Answer, error)) route {
	return route{
		name: name, pattern: pattern, summary: summary, answer: reflect.TypeFor[Answer](), status: status, media: jsonText,
		serve: func(w http.ResponseWriter, r *http.Request) error {
			answer, err := do(r)
			if err == nil {
				writeJSON(w, status, answer)
			}
			return err
		},
	}
}

func readBody[T any](r *http.Request, into *T) error {
	data, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return problemf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", maxBody>>20)
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), new(json.RawMessage))
	}
	if err != nil {
		return problemf(http.StatusBadRequest, "the body must be JSON: %v", err)
	}
	if _, err := document.Read("body", data, into); err != nil {
		return problemf(http.StatusBadRequest, "%v", err)
	}
	return nil
}

// number parses a parameter that must be a whole number, 0 or more.
func number(name, text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, problemf(http.StatusBadRequest, "%s must be a whole number, 0 or more, not %.40q", name, text)
	}
	return int64(n), nil
}

// boolean parses a parameter that must be true or false.
func boolean(name, text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, problemf(http.StatusBadRequest, "%s must be true or false, not %.40q", name, text)
	}
	return text == "true", nil
}
