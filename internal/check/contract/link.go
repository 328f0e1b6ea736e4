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

// A schema names its table, and a property its column if that is not the one of
// the same name. "x-column: false" unlinks a property.
const (
	tableKey  = "x-table"
	columnKey = "x-column"
)

// A link joins a property to a column.
type link struct {
	place           Finding
	table, property string
	// column is "" unless the contract gives it.
	column string
	schema *openapi3.Schema
}

// checkLinks blames a change for the disagreements and the loose links that it
// brings about. A link to what has never existed is no flaw, since a contract
// may land before its tables do.
func checkLinks(before, after edition) (r Report) {
	old := map[string]bool{}
	for _, l := range before.links() {
		for _, flaw := range l.disagreements(before.tables) {
			old[flaw.key] = true
		}
		old[l.lacking(before.tables)] = true
	}
	for _, l := range after.links() {
		for _, flaw := range l.disagreements(after.tables) {
			if !old[flaw.key] {
				r.Mismatches = append(r.Mismatches, flaw.Finding)
			}
		}
		switch f, lacking := l.place, l.lacking(after.tables); {
		case lacking == "" || old[lacking]:
		case l.lacking(before.tables) == "":
			f.Message = fmt.Sprintf("the contract is linked to %s, which this change takes away; keep it, or change the link", lacking)
			r.Mismatches = append(r.Mismatches, f)
		default:
			f.Message = fmt.Sprintf("types were not compared with %s, which does not exist yet", lacking)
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

// lacking describes the table or the column that the contract names and the
// tables lack, or is "".
func (l link) lacking(tables []table.Table) string {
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

type disagreement struct {
	Finding
	// key stays the same while lines move.
	key string
}

func (l link) disagreements(tables []table.Table) (all []disagreement) {
	for _, t := range l.definitions(tables) {
		if c, ok := l.find(t); ok && !agree(c.Type, l.schema) {
			f, has := l.place, typeOf(l.schema)
			f.Message = fmt.Sprintf("the property %q is %s, but the column %s.%s is %s (%s:%d); make the property %s or change the column, or unlink them with `%s: false`",
				l.property, has, t.Name, c.Name, c.Type, c.File, c.Line, strings.Join(typesFor(c.Type), " or "), columnKey)
			all = append(all, disagreement{f, fmt.Sprint([]string{f.File, l.property, has, t.Name, c.Name, c.Type})})
		}
	}
	return all
}

// links returns one for each linked schema, with no property, and one for each
// of its properties.
func (e edition) links() (all []link) {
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
		gather(ref.Value, properties, map[*openapi3.Schema]bool{})
		for _, property := range slices.Sorted(maps.Keys(properties)) {
			p := properties[property]
			// Beside a $ref, the key belongs to the reference.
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

// gather adds a schema's properties, and those of the schemas that it extends.
func gather(s *openapi3.Schema, into openapi3.Schemas, seen map[*openapi3.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	for _, part := range s.AllOf {
		gather(part.Value, into, seen)
	}
	maps.Copy(into, s.Properties)
}

func sameTable(a, b table.Table) bool { return a.Name == b.Name && a.String() == b.String() }
