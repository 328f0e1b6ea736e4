package table

import (
	"maps"
	"slices"
	"strings"
)

// A database holds the tables that the statements so far have made.
type database struct {
	tables map[string][]*Table
	enums  map[string]string
	// file is the script that is being applied. migrationsDir is the folder of that script's set of
	// migrations.
	file, migrationsDir string
}

func (db *database) apply(s Statement) {
	w := words(s.Words)
	// line returns the line of the i-th unread word.
	line := func(i int) int { return s.Lines[min(len(s.Words)-len(w)+i, len(s.Lines)-1)] }
	switch {
	case w.take("create", "table"), w.take("create", "unlogged", "table"), w.take("create", "or", "replace", "table"):
		lenient := w.take("if", "not", "exists")
		t := &Table{Name: w.name(), File: db.file, Line: s.Lines[0], migrationsDir: db.migrationsDir}
		if old := db.find(t.Name); t.Name == "" || lenient && old != nil && old.migrationsDir == db.migrationsDir {
			return
		}
		if db.put(t); !w.take("(") {
			t.Rules = []string{w.String()}
			return
		}
		for i, item := range w.items() {
			t.add(item, db.file, line(i))
		}
	case w.take("alter", "table"):
		w.skip("if", "exists", "only")
		if t := db.find(w.name()); t != nil {
			t.File, t.Line = db.file, s.Lines[0]
			for i, action := range w.items() {
				db.alter(t, action, line(i))
			}
		}
	case w.take("drop", "table"):
		for _, item := range w.items() {
			db.remove(db.find(item.name()))
		}
	case w.take("rename", "table"):
		for _, item := range w.items() {
			if t := db.find(item.name()); t != nil && item.take("to") {
				db.rename(t, item.name())
			}
		}
	case w.take("create", "unique", "index"):
		w.skip("concurrently", "if", "not", "exists")
		rule := "unique index " + w.String()
		w = w[slices.Index(w, "on")+1:]
		if t := db.find(w.name()); t != nil {
			t.Rules = append(t.Rules, rule)
		}
	case w.take("drop", "index"):
		w.skip("concurrently")
		name := w.name()
		for _, definitions := range db.tables {
			for _, t := range definitions {
				t.dropRule("unique index " + name)
			}
		}
	case w.take("create", "type"):
		name := w.name()
		db.enums[name] = w.String()
	case w.take("alter", "type"):
		name := w.name()
		db.enums[name] += " " + w.String()
	}
}

// find returns the definition of a table whose folder is nearest to the script that is being applied.
func (db *database) find(name string) *Table {
	var nearest *Table
	longest := -1
	for _, t := range db.tables[name] {
		if t.migrationsDir == db.migrationsDir {
			return t
		}
		shared := 0
		for shared < min(len(t.migrationsDir), len(db.migrationsDir)) && t.migrationsDir[shared] == db.migrationsDir[shared] {
			shared++
		}
		if shared > longest {
			nearest, longest = t, shared
		}
	}
	return nearest
}

func (db *database) put(t *Table) {
	others := slices.DeleteFunc(db.tables[t.Name], func(old *Table) bool { return old.migrationsDir == t.migrationsDir })
	db.tables[t.Name] = append(others, t)
}

func (db *database) remove(t *Table) {
	if t != nil {
		db.tables[t.Name] = slices.DeleteFunc(db.tables[t.Name], func(other *Table) bool { return other == t })
	}
}

func (db *database) rename(t *Table, name string) {
	db.remove(t)
	t.Name = name
	db.put(t)
}

func (db *database) finish() []Table {
	var tables []Table
	for _, name := range slices.Sorted(maps.Keys(db.tables)) {
		for _, t := range db.tables[name] {
			for _, c := range t.Columns {
				enum := strings.TrimSuffix(c.Type[strings.LastIndexByte(c.Type, '.')+1:], "[]")
				if values, ok := db.enums[enum]; ok {
					t.Rules = append(t.Rules, "type "+enum+" "+values)
				}
			}
			tables = append(tables, *t)
		}
	}
	return tables
}
