package openapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

var (
	// documentationKeywords are the keywords that no client or server depends on.
	documentationKeywords = []string{"description", "summary", "title", "example", "examples", "externalDocs", "tags", "$comment"}
	// nameMapKeywords have objects whose keys are the author's own names, and not keywords.
	nameMapKeywords = []string{"properties", "patternProperties", "headers", "mapping", "$defs"}
	// unorderedKeywords have lists that mean the same in any order.
	unorderedKeywords = []string{"required", "enum", "parameters", "type", "allOf", "anyOf", "oneOf", "security"}
)

// A digest is the hash of a value, with the value's references. The hash covers the references' addresses,
// and not their targets.
type digest struct {
	sum  uint64
	refs []target
}

type target struct{ file, pointer string }

type versioner struct {
	docs    documents
	digests map[target]digest
}

func newVersioner(docs documents) versioner { return versioner{docs, map[target]digest{}} }

// version returns a hash of values and of everything that they refer to. The references may form cycles.
func (v versioner) version(values ...value) uint64 {
	var d digest
	for _, item := range values {
		d.sum = d.sum*31 + d.hash(item, "parameters")
	}
	sum, seen := d.sum, map[target]bool{}
	for queue := d.refs; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if seen[t] {
			continue
		}
		seen[t] = true
		next, known := v.digests[t]
		if !known {
			next.sum = xxhash.Sum64String(fmt.Sprint(t, next.hash(v.docs.target(t.file, t.pointer), "")))
			v.digests[t] = next
		}
		sum, queue = sum+next.sum, append(queue, next.refs...)
	}
	return sum
}

// hash returns the hash of v, which is the value of keyword. It adds the references in v to d.refs.
func (d *digest) hash(v value, keyword string) uint64 {
	var parts []string
	switch v.data.(type) {
	case map[string]any:
		if file, pointer, ok := v.ref(); ok {
			d.refs, parts = append(d.refs, target{file, pointer}), append(parts, file, pointer)
		}
		for key, item := range v.entries() {
			switch {
			case slices.Contains(nameMapKeywords, keyword):
				parts = append(parts, fmt.Sprint(key, " ", d.hash(item, "")))
			case key != "$ref" && !slices.Contains(documentationKeywords, key) && !strings.HasPrefix(key, "x-"):
				parts = append(parts, fmt.Sprint(key, " ", d.hash(item, key)))
			}
		}
	case []any:
		for _, item := range v.items() {
			parts = append(parts, fmt.Sprint(d.hash(item, "")))
		}
		if slices.Contains(unorderedKeywords, keyword) {
			slices.Sort(parts)
		}
	case string:
		parts = []string{"text", v.text()}
	default:
		parts = []string{fmt.Sprint(v.data)}
	}
	return xxhash.Sum64String(strings.Join(parts, "\x00"))
}
