package contract

import (
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// typesFor returns the JSON types that can represent a column of an SQL or Prisma type. It returns nil if
// any type can, as for json, or if the column's type is unknown.
func typesFor(column string) []string {
	if strings.HasSuffix(column, "]") {
		return []string{"array"}
	}
	name := strings.ToLower(column)
	if end := strings.IndexAny(name, " (?"); end >= 0 {
		name = name[:end]
	}
	switch name {
	case "int", "integer", "smallint", "mediumint", "int2", "int4", "serial", "smallserial":
		return []string{"integer"}
	case "bigint", "int8", "bigserial":
		return []string{"integer", "string"} // a JavaScript number cannot hold every bigint
	case "tinyint", "bit":
		return []string{"integer", "boolean"}
	case "real", "float", "float4", "float8", "double":
		return []string{"number"}
	case "decimal", "numeric", "money":
		return []string{"number", "integer", "string"}
	case "bool", "boolean":
		return []string{"boolean"}
	case "string", "text", "tinytext", "mediumtext", "longtext", "citext", "char", "character", "varchar", "nchar", "nvarchar", "enum",
		"uuid", "inet", "date", "time", "timetz", "timestamp", "timestamptz", "datetime", "bytes", "bytea", "blob", "binary", "varbinary":
		return []string{"string"}
	}
	return nil
}

// typeOf returns a schema's type, ignoring null. It returns "" unless there is exactly one type.
func typeOf(s *openapi3.Schema) string {
	if s == nil {
		return ""
	}
	types := slices.Clone(s.Type.Slice())
	for _, choice := range slices.Concat(s.AllOf, s.OneOf, s.AnyOf) {
		types = append(types, choice.Value.Type.Slice()...)
	}
	slices.Sort(types)
	if types = slices.DeleteFunc(slices.Compact(types), func(t string) bool { return t == "null" }); len(types) == 1 {
		return types[0]
	}
	return ""
}

func agree(column string, s *openapi3.Schema) bool {
	allowed, has := typesFor(column), typeOf(s)
	if element, _, isArray := strings.Cut(column, "["); isArray && has == "array" && s.Items != nil {
		return agree(element, s.Items.Value)
	}
	return allowed == nil || has == "" || slices.Contains(allowed, has)
}
