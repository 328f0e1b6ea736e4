package contract

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"go.yaml.in/yaml/v4"

	"github.com/symphony/symphony/internal/codemap/openapi"
	"github.com/symphony/symphony/internal/codemap/table"
	"github.com/symphony/symphony/internal/document"
)

// A version is a contract at one commit. It has no Parts if that commit lacks the contract.
type version struct {
	openapi.Contract
	contents map[string][]byte
	tables   []table.Table

	// load sets these. spec stays nil if the contract cannot be read at all.
	spec   *openapi3.T
	errors []Finding
}

func (e version) mentionsTables() bool {
	for _, content := range e.contents {
		if bytes.Contains(content, []byte(tableKey)) {
			return true
		}
	}
	return false
}

// unsupported returns the reason why a contract cannot be checked, or "".
func (e version) unsupported() string {
	switch {
	case e.contents[e.File] == nil:
		return fmt.Sprintf("it is larger than %d MiB; split it into files joined by $ref", document.MaxSize>>20)
	case e.Swagger:
		return "it is Swagger 2; convert it to OpenAPI 3"
	case e.ExternalRef != "":
		return fmt.Sprintf("it refers to %q, which is not fetched; copy that into the repository", e.ExternalRef)
	}
	return ""
}

func (e *version) load(ctx context.Context) {
	if e.Parts == nil || e.unsupported() != "" {
		return
	}
	for _, part := range e.Parts {
		if err := syntaxError(e.contents[part]); err != nil {
			e.errors = append(e.errors, Finding{part, lineIn(err.Error()), fmt.Sprintf("this is not valid YAML or JSON: %v; check the indentation, quotes and brackets", err)})
		}
	}
	if e.errors != nil {
		return
	}
	loader := openapi3.NewLoader()
	loader.IncludeOrigin = true
	loader.ReadFromURIFunc = func(_ *openapi3.Loader, at *url.URL) ([]byte, error) {
		if content := e.contents[path.Clean(at.Path)]; content != nil && at.Scheme+at.Host == "" {
			return bytes.TrimPrefix(content, byteOrderMark), nil
		}
		return nil, fmt.Errorf("the repository has no file %q", at.Path)
	}
	spec, err := loader.LoadFromURI(&url.URL{Path: e.File})
	if err == nil {
		// Patterns use JavaScript's syntax, which Go cannot always parse. Examples and defaults are validated
		// against patterns, so those are skipped too.
		err = spec.Validate(ctx, openapi3.EnableMultiError(), openapi3.AllowExtraSiblingFields("description", "summary"),
			openapi3.DisableSchemaPatternValidation(), openapi3.DisableExamplesValidation(), openapi3.DisableSchemaDefaultsValidation())
		e.spec = spec
	}
	e.addErrors(err)
}

var byteOrderMark = []byte("\ufeff")

func syntaxError(content []byte) error {
	if content = bytes.TrimPrefix(content, byteOrderMark); json.Valid(content) {
		return nil
	}
	return yaml.Unmarshal(content, new(any))
}

// addErrors adds a finding for err, or one for each error that err combines.
func (e *version) addErrors(err error) {
	if many, ok := err.(openapi3.MultiError); ok { //nolint:errorlint // its As would return the first alone
		for _, one := range many {
			e.addErrors(one)
		}
	} else if err != nil {
		message, _, _ := strings.Cut(err.Error(), "\n")
		problem := e.locate(err)
		problem.Message = "this is not valid OpenAPI: " + message + "; correct it, since others build on it"
		e.errors = append(e.errors, problem)
	}
}

var (
	lineNumber = regexp.MustCompile(`\b(?:line |L)(\d+)(?:[.-]+[CL]?\d+)*`)
	quoted     = regexp.MustCompile(`"([^"]+)"`)
)

// withoutLines returns a key for a finding that stays the same when lines move.
func withoutLines(f Finding) string { return f.File + lineNumber.ReplaceAllString(f.Message, "") }

func lineIn(message string) int {
	line := 1
	for _, m := range lineNumber.FindAllStringSubmatch(message, -1) {
		line, _ = strconv.Atoi(m[1])
	}
	return line
}

// locate returns a finding with the file and line that the error gives. If the error gives none, locate uses
// a line that contains something that the error quotes.
func (e version) locate(err error) Finding {
	// Dozens of error types have an Origin field, and no method that returns it.
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if v := reflect.Indirect(reflect.ValueOf(cause)); v.Kind() == reflect.Struct && v.FieldByName("Origin").IsValid() {
			if origin, _ := v.FieldByName("Origin").Interface().(*openapi3.Origin); origin != nil && origin.Key != nil {
				return e.at(origin)
			}
		}
	}
	place := Finding{File: e.File, Line: lineIn(err.Error())}
	for _, m := range quoted.FindAllStringSubmatch(err.Error(), -1) {
		for _, part := range e.Parts {
			if above, _, found := bytes.Cut(e.contents[part], []byte(m[1])); found && place.Line == 1 {
				place = Finding{File: part, Line: 1 + bytes.Count(above, []byte("\n"))}
			}
		}
	}
	return place
}

func (e version) at(origin *openapi3.Origin) Finding {
	if origin == nil || origin.Key == nil {
		return Finding{File: e.File, Line: 1}
	}
	return Finding{File: e.part(origin.Key.File), Line: max(1, origin.Key.Line)}
}

// part turns the libraries' name for a file into its path.
func (e version) part(name string) string {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return path.Clean(cmp.Or(name, e.File))
}
