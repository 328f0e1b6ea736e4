// Package table works out a database's tables from SQL migrations and Prisma schemas, and finds the tables
// that a SQL string names. It does no I/O.
package table

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Table is one definition of a table. A repository may have several definitions with one name, as when it
// has both a Prisma schema and the migrations made from that schema.
type Table struct {
	// Name is in lower case, without its schema.
	Name string
	// Model is the name of the Prisma model, if Prisma defines the table.
	Model string `json:",omitempty"`
	// File and Line locate the statement that last changed the table.
	File    string `json:",omitempty"`
	Line    int
	Columns []Column
	// Rules are the table's constraints and relations, and the enums that it uses.
	Rules []string `json:",omitempty"`

	migrationsDir string
}

// Column is a column of a table.
type Column struct {
	Name string
	// Field is the name of the Prisma field, if Prisma defines the column.
	Field string `json:",omitempty"`
	Type  string
	// Rules are what follows the type, such as "not null".
	Rules string `json:",omitempty"`
	File  string `json:",omitempty"`
	Line  int
}

// String returns the whole definition, without comments or formatting.
func (t Table) String() string {
	var parts []string
	for _, c := range t.Columns {
		parts = append(parts, strings.TrimSpace(cmp.Or(c.Field, c.Name)+" "+c.Type+" "+c.Rules))
	}
	head := "table " + t.Name
	if t.Model != "" {
		head = "model " + t.Model
	}
	return head + " (" + strings.Join(append(parts, t.Rules...), ", ") + ")"
}

// Script is what one file says about tables.
type Script struct {
	Statements []Statement `json:",omitempty"`
	Models     []Table     `json:",omitempty"`
}

var (
	migrationsFolder = regexp.MustCompile(`(?i)^(.*/)?[^/]*migrat[^/]*/`)
	downFile         = regexp.MustCompile(`(?i:[/._-](down|undo|rollback|revert)(\.sql$|[./]))|/U[\d._]+__`)
	digits           = regexp.MustCompile(`\d+`)
)

// Build applies scripts, given by path, and returns the tables in order of name.
// Migrations come after other files, in the order of their numbers.
func Build(scripts map[string]*Script) []Table {
	order := map[string]string{}
	for file := range scripts {
		if !downFile.MatchString("/" + file) {
			order[file] = sortKey(file)
		}
	}
	db := database{tables: map[string][]*Table{}, enums: map[string]string{}}
	var tables []Table
	for _, file := range slices.SortedFunc(maps.Keys(order), func(a, b string) int { return strings.Compare(order[a], order[b]) }) {
		db.file, db.migrationsDir = file, cmp.Or(migrationsFolder.FindString(file), path.Dir(file)+"/")
		for _, s := range scripts[file].Statements {
			db.apply(s)
		}
		for _, model := range scripts[file].Models {
			model.File, model.Columns = file, slices.Clone(model.Columns)
			for i := range model.Columns {
				model.Columns[i].File = file
			}
			tables = append(tables, model)
		}
	}
	tables = append(tables, db.finish()...)
	slices.SortStableFunc(tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// sortKey orders scripts so that migrations come last, and 2_b.sql comes before 10_a.sql.
func sortKey(file string) string {
	group := "0"
	if migrationsFolder.MatchString(file) {
		group = "1"
	}
	return group + digits.ReplaceAllStringFunc(file, func(n string) string { return strings.Repeat("0", max(0, 20-len(n))) + n }) + file
}
