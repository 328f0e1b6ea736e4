// Package openapi lists the operations of an OpenAPI or Swagger document, and finds the operations that a
// program's strings refer to. It accepts invalid documents; package contract validates them.
package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Contract is an OpenAPI or Swagger document, with all the files that it refers to.
type Contract struct {
	File string
	// Parts are File and the files that it refers to, sorted. Some may not exist.
	Parts []string
	// Broken is set if File does not parse, or is too large to parse.
	Broken bool
	// Swagger is set if the document has the format that came before OpenAPI 3.
	Swagger bool
	// ExternalRef is one of the references that lead out of the repository, or "" if there is none.
	ExternalRef string
	Operations  []Operation
}

// Operation is one method on one path.
type Operation struct {
	Method, Path, ID string
	// Base is the path of the first server.
	Base string
	Line int
	// Signature summarizes the operation's parameters, body and responses.
	Signature string
	// Version changes when the operation's definition does. Descriptions and examples do not affect it.
	Version uint64
}

// Reader returns the content of each of the files that exists.
type Reader func(files []string) (map[string][]byte, error)

// Methods are the HTTP methods that a path can have.
var Methods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"}

// Load reads the contract in a file. The result has no Parts if the file is not a contract. The only errors
// are those from read.
func Load(file string, read Reader) (Contract, error) {
	docs := documents{}
	var text []byte
	for batch := []string{file}; len(batch) > 0; {
		contents, err := read(batch)
		if err != nil {
			return Contract{}, err
		}
		if len(docs) == 0 {
			text = contents[file]
		}
		batch = docs.add(batch, contents)
	}
	c := Contract{File: file, Parts: slices.Sorted(maps.Keys(docs)), Broken: docs[file] == nil}
	root := value{docs[file], file}
	c.Swagger = root.at("swagger").data != nil
	if !c.Broken && !c.Swagger && root.at("openapi").data == nil {
		return Contract{}, nil
	}
	for _, part := range c.Parts {
		value{docs[part], part}.eachRef(func(target, address string) {
			if target == "" {
				c.ExternalRef = address
			}
		})
	}
	lines, v := keyLines(text), newVersioner(docs, file)
	for route, item := range root.at("paths").entries() {
		item = docs.follow(item)
		for _, method := range Methods {
			op := item.at(strings.ToLower(method))
			if op.data == nil {
				continue
			}
			line := lines.after(route, 0)
			o := Operation{Method: method, Path: route, ID: op.at("operationId").text(), Base: base(root)}
			o.Line = max(1, line)
			if item.file == file {
				o.Line = max(o.Line, lines.after(strings.ToLower(method), line))
			}
			security := op.at("security")
			if security.data == nil {
				security = root.at("security")
			}
			o.Version = v.version(op, item.at("parameters"), security, value{data: o.Base})
			o.Signature = docs.signature(o, item, op)
			c.Operations = append(c.Operations, o)
		}
	}
	return c, nil
}

func base(root value) string {
	address := root.at("basePath").text()
	if servers := root.at("servers").items(); len(servers) > 0 {
		address = servers[0].at("url").text()
	}
	if _, rest, ok := strings.Cut(address, "://"); ok {
		_, address, _ = strings.Cut(rest, "/")
	}
	return strings.TrimSuffix(path.Clean("/"+address), "/")
}

// documents holds parsed files by path, and nil for those that cannot be read.
type documents map[string]any

// add parses files, and returns the files that they refer to and that are not parsed yet.
func (d documents) add(files []string, contents map[string][]byte) (next []string) {
	for _, file := range files {
		d[file] = parse(contents[file])
	}
	for _, file := range files {
		value{d[file], file}.eachRef(func(target, _ string) {
			if _, known := d[target]; !known && target != "" && !slices.Contains(next, target) {
				next = append(next, target)
			}
		})
	}
	return next
}

// ref returns the target of a $ref. If the target is outside the repository, file is "" and pointer is the
// whole address.
func (v value) ref() (file, pointer string, ok bool) {
	ref := v.at("$ref").text()
	file, pointer, _ = strings.Cut(ref, "#")
	if unescaped, err := url.PathUnescape(file); err == nil {
		file = unescaped
	}
	switch {
	case strings.Contains(file, ":"), path.IsAbs(file):
		return "", ref, true
	case file != "":
		file = path.Join(path.Dir(v.file), file)
	}
	return cmp.Or(file, v.file), pointer, ref != ""
}

var unescaper = strings.NewReplacer("~1", "/", "~0", "~", "%7B", "{", "%7D", "}", "%20", " ")

func (d documents) target(file, pointer string) value {
	v := value{d[file], file}
	for _, key := range strings.Split(pointer, "/")[1:] {
		var i int
		if _, list := v.data.([]any); !list {
			v = v.at(unescaper.Replace(key))
		} else if _, err := fmt.Sscan(key, &i); err == nil && 0 <= i && i < len(v.items()) {
			v = v.items()[i]
		}
	}
	return v
}

// follow returns the target of a value that is a $ref. It returns any other value unchanged.
func (d documents) follow(v value) value {
	const maxHops = 16
	for range maxHops {
		if file, pointer, ok := v.ref(); ok {
			v = d.target(file, pointer)
		}
	}
	return v
}
