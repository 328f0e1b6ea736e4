package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var marker = regexp.MustCompile(`(?m)^\x{feff}?["']?(openapi|swagger)["']?[ \t]*:[ \t]*["']?\d|"(openapi|swagger)"\s*:\s*"\d`)

// LooksLikeContract reports whether a file of YAML or JSON looks like the root of a
// contract, even if it is broken.
func LooksLikeContract(content []byte) bool {
	return (bytes.Contains(content, []byte("openapi")) || bytes.Contains(content, []byte("swagger"))) && marker.Match(content)
}

// parse decodes JSON or YAML. It returns nil for other content.
func parse(content []byte) (data any) {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if json.Unmarshal(content, &data) != nil && yaml.Unmarshal(content, &data) != nil {
		return nil
	}
	return withTextKeys(data)
}

// withTextKeys turns keys such as the status 200 into text.
func withTextKeys(data any) any {
	switch d := data.(type) {
	case map[any]any:
		object := map[string]any{}
		for key, item := range d {
			object[fmt.Sprint(key)] = withTextKeys(item)
		}
		return object
	case map[string]any:
		for key, item := range d {
			d[key] = withTextKeys(item)
		}
	case []any:
		for i, item := range d {
			d[i] = withTextKeys(item)
		}
	}
	return data
}

// A value is a part of a document, with the file to which its references are relative.
type value struct {
	data any
	file string
}

func (v value) at(key string) value {
	object, _ := v.data.(map[string]any)
	return value{object[key], v.file}
}

func (v value) text() string {
	text, _ := v.data.(string)
	return text
}

func (v value) items() []value {
	list, _ := v.data.([]any)
	items := make([]value, len(list))
	for i, item := range list {
		items[i] = value{item, v.file}
	}
	return items
}

// entries yields an object's members in order of key.
func (v value) entries() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		object, _ := v.data.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !yield(key, value{object[key], v.file}) {
				return
			}
		}
	}
}

func (v value) eachRef(visit func(file, pointer string)) {
	if file, pointer, ok := v.ref(); ok {
		visit(file, pointer)
	}
	for _, item := range v.entries() {
		item.eachRef(visit)
	}
	for _, item := range v.items() {
		item.eachRef(visit)
	}
}

// lines maps each key to the numbers of the lines that begin with that key.
type lines map[string][]int

func keyLines(text []byte) lines {
	found, number := lines{}, 0
	for line := range strings.Lines(string(text)) {
		number++
		if key, _, ok := strings.Cut(strings.TrimSpace(line)+" ", ": "); ok {
			key = strings.Trim(key, `"' `)
			found[key] = append(found[key], number)
		}
	}
	return found
}

// after returns the number of the first line after line that begins with key, or 0.
func (l lines) after(key string, line int) int {
	if i, _ := slices.BinarySearch(l[key], line+1); i < len(l[key]) {
		return l[key][i]
	}
	return 0
}
