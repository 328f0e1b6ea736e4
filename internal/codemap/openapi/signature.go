package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxSignatureSize is the size in bytes at which a signature stops growing. The code map shortens it
// further.
const maxSignatureSize = 1000

// A signatureWriter writes an operation in a notation like TypeScript's.
type signatureWriter struct {
	strings.Builder
	docs documents
}

func (d documents) signature(o Operation, item, op value) string {
	s := &signatureWriter{docs: d}
	s.WriteString(o.Method + " " + o.Base + o.Path)
	if o.ID != "" {
		s.WriteString(" (" + o.ID + ")")
	}
	for _, p := range append(item.at("parameters").items(), op.at("parameters").items()...) {
		p = d.follow(p)
		fmt.Fprintf(s, "; %s %s%s: ", p.at("in").text(), p.at("name").text(), optional(p.at("required").data == true))
		s.payload(p)
	}
	if body := d.follow(op.at("requestBody")); body.data != nil {
		s.WriteString("; body: ")
		s.payload(body)
	}
	for status, response := range op.at("responses").entries() {
		s.WriteString("; " + status)
		if response = d.follow(response); response.at("content").data != nil || response.at("schema").data != nil {
			s.WriteString(": ")
			s.payload(response)
		}
	}
	return s.String()
}

func optional(required bool) string {
	if required {
		return ""
	}
	return "?"
}

// payload writes the schema of a parameter, a body or a response.
func (s *signatureWriter) payload(v value) {
	const depth = 3
	for _, media := range v.at("content").entries() {
		v = media
		break
	}
	if schema := v.at("schema"); schema.data != nil {
		v = schema
	}
	s.schema(v, depth)
}

func (s *signatureWriter) schema(v value, depth int) {
	_, pointer, _ := v.ref()
	if v = s.docs.follow(v); depth < 0 || s.Len() > maxSignatureSize {
		s.WriteString("…")
		return
	}
	for _, joint := range [][2]string{{"allOf", " & "}, {"oneOf", " | "}, {"anyOf", " | "}} {
		if choices := v.at(joint[0]).items(); len(choices) > 0 {
			for i, choice := range choices {
				s.WriteString(strings.Repeat(joint[1], min(i, 1)))
				s.schema(choice, depth-1)
			}
			return
		}
	}
	switch {
	case v.at("enum").data != nil:
		fmt.Fprintf(s, "enum %v", v.at("enum").data)
	case v.at("items").data != nil:
		s.schema(v.at("items"), depth-1)
		s.WriteString("[]")
	case v.at("properties").data != nil && depth == 0:
		s.WriteString(cmp.Or(pointer[strings.LastIndexByte(pointer, '/')+1:], "object"))
	case v.at("properties").data != nil:
		s.object(v, depth)
	case v.at("type").data != nil:
		fmt.Fprint(s, v.at("type").data)
	default:
		s.WriteString("any")
	}
	if v.at("nullable").data == true {
		s.WriteString(" | null")
	}
}

func (s *signatureWriter) object(v value, depth int) {
	required, separator := v.at("required").items(), ""
	s.WriteString("{")
	for name, property := range v.at("properties").entries() {
		if s.Len() > maxSignatureSize {
			break
		}
		s.WriteString(separator + name + optional(slices.ContainsFunc(required, func(r value) bool { return r.text() == name })) + ": ")
		s.schema(property, depth-1)
		separator = ", "
	}
	s.WriteString("}")
}
