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
	root    string
	digests map[target]digest
}

func newVersioner(docs documents, root string) versioner {
	return versioner{docs, root, map[target]digest{}}
}

// address leaves out the root document's name, so that renaming a contract changes no version.
func (v versioner) address(t target) string {
	if t.file == v.root {
		return t.pointer
	}
	return t.file + "#" + t.pointer
}

// version returns a hash of values and of everything that they refer to. The references may form cycles.
func (v versioner) version(values ...value) uint64 {
	var d digest
	for _, item := range values {
		d.sum = d.sum*31 + v.hash(&d, item, "parameters")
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
			next.sum = xxhash.Sum64String(fmt.Sprint(v.address(t), " ", v.hash(&next, v.docs.target(t.file, t.pointer), "")))
			v.digests[t] = next
		}
		sum, queue = sum+next.sum, append(queue, next.refs...)
	}
	return sum
}

// hash returns the hash of x, which is the value of keyword. It adds the references in x to d.refs.
func (v versioner) hash(d *digest, x value, keyword string) uint64 {
	var parts []string
	switch x.data.(type) {
	case map[string]any:
		if file, pointer, ok := x.ref(); ok {
			d.refs, parts = append(d.refs, target{file, pointer}), append(parts, v.address(target{file, pointer}))
		}
		for key, item := range x.entries() {
			switch {
			case slices.Contains(nameMapKeywords, keyword):
				parts = append(parts, fmt.Sprint(key, " ", v.hash(d, item, "")))
			case key != "$ref" && !slices.Contains(documentationKeywords, key) && !strings.HasPrefix(key, "x-"):
				parts = append(parts, fmt.Sprint(key, " ", v.hash(d, item, key)))
			}
		}
	case []any:
		for _, item := range x.items() {
			parts = append(parts, fmt.Sprint(v.hash(d, item, "")))
		}
		if slices.Contains(unorderedKeywords, keyword) {
			slices.Sort(parts)
		}
	case string:
		parts = []string{"text", x.text()}
	default:
		parts = []string{fmt.Sprint(x.data)}
	}
	return xxhash.Sum64String(strings.Join(parts, "\x00"))
}
