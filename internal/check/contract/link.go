package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/symphony/symphony/internal/codemap/table"
)

// A schema names its table with x-table. A property names its column with x-column, which defaults to the
// property's name. "x-column: false" unlinks a property.
const (
	tableKey  = "x-table"
	columnKey = "x-column"
)

// A link joins a property to a column.
type link struct {
	place           Finding
	table, property string
	// column is "" unless the contract sets x-column.
	column string
	schema *openapi3.Schema
}

// checkLinks reports the type mismatches and the broken links that a change causes. A link to a table or
// column that never existed is not an error, since a contract may land before its tables do.
func checkLinks(before, after version) (r Report) {
	old := map[string]bool{}
	for _, l := range before.links() {
		for _, problem := range l.mismatches(before.tables) {
			old[problem.key] = true
		}
		old[l.missingTarget(before.tables)] = true
	}
	for _, l := range after.links() {
		for _, problem := range l.mismatches(after.tables) {
			if !old[problem.key] {
				r.Mismatches = append(r.Mismatches, problem.Finding)
			}
		}
		switch f, missing := l.place, l.missingTarget(after.tables); {
		case missing == "" || old[missing]:
		case l.missingTarget(before.tables) == "":
			f.Message = fmt.Sprintf("the contract is linked to %s, which this change takes away; keep it, or change the link", missing)
			r.Mismatches = append(r.Mismatches, f)
		default:
			f.Message = fmt.Sprintf("types were not compared with %s, which does not exist yet", missing)
			r.Unchecked = append(r.Unchecked, f)
		}
	}
	return r
}

func (l link) definitions(tables []table.Table) []table.Table {
	name := l.table[strings.LastIndexByte(l.table, '.')+1:]
	return slices.DeleteFunc(slices.Clone(tables), func(t table.Table) bool {
		return !strings.EqualFold(t.Name, name) && !strings.EqualFold(t.Model, name)
	})
}

func (l link) find(t table.Table) (table.Column, bool) {
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	wanted := fold(cmp.Or(l.column, l.property))
	for _, c := range t.Columns {
		if wanted != "" && (fold(c.Name) == wanted || fold(c.Field) == wanted) {
			return c, true
		}
	}
	return table.Column{}, false
}

// missingTarget describes the table or column that the link names and the tables lack. It returns "" if
// nothing is missing.
func (l link) missingTarget(tables []table.Table) string {
	definitions := l.definitions(tables)
	has := func(t table.Table) bool { _, ok := l.find(t); return ok }
	switch {
	case len(definitions) == 0 && l.property == "":
		return fmt.Sprintf("the table %q", l.table)
	case len(definitions) > 0 && l.column != "" && !slices.ContainsFunc(definitions, has):
		return fmt.Sprintf("the column %q", l.table+"."+l.column)
	}
	return ""
}

type mismatch struct {
	Finding
	// key identifies the mismatch, and stays the same when lines move.
	key string
}

func (l link) mismatches(tables []table.Table) (all []mismatch) {
	for _, t := range l.definitions(tables) {
		if c, ok := l.find(t); ok && !agree(c.Type, l.schema) {
			f, has := l.place, typeOf(l.schema)
			f.Message = fmt.Sprintf("the property %q is %s, but the column %s.%s is %s (%s:%d); make the property %s or change the column, or unlink them with `%s: false`",
				l.property, has, t.Name, c.Name, c.Type, c.File, c.Line, strings.Join(typesFor(c.Type), " or "), columnKey)
			all = append(all, mismatch{f, fmt.Sprint([]string{f.File, l.property, has, t.Name, c.Name, c.Type})})
		}
	}
	return all
}

// links returns a link without a property for each schema that has x-table, and a link for each property of
// such a schema.
func (e version) links() (all []link) {
	if e.spec == nil {
		return nil
	}
	_ = e.spec.WalkSchemas(func(_ string, ref *openapi3.SchemaRef) error {
		name, _ := ref.Value.Extensions[tableKey].(string)
		if name == "" {
			return nil
		}
		all = append(all, link{place: e.at(ref.Value.Origin), table: name})
		properties := openapi3.Schemas{}
		collectProperties(ref.Value, properties, map[*openapi3.Schema]bool{})
		for _, property := range slices.Sorted(maps.Keys(properties)) {
			p := properties[property]
			// Next to a $ref, x-column is stored on the reference and not on its target.
			given := p.Extensions[columnKey]
			if given == nil {
				given = p.Value.Extensions[columnKey]
			}
			if column, _ := given.(string); given != false {
				all = append(all, link{e.at(cmp.Or(p.Origin, p.Value.Origin)), name, property, column, p.Value})
			}
		}
		return nil
	})
	return all
}

// collectProperties adds a schema's properties, and those of the schemas that it extends.
func collectProperties(s *openapi3.Schema, into openapi3.Schemas, seen map[*openapi3.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	for _, part := range s.AllOf {
		collectProperties(part.Value, into, seen)
	}
	maps.Copy(into, s.Properties)
}

func sameTable(a, b table.Table) bool { return a.Name == b.Name && a.String() == b.String() }
