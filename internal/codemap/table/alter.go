package table

import (
	"slices"
	"strings"
)

// alter applies one action of ALTER TABLE.
func (db *database) alter(t *Table, w words, line int) {
	whole := w.String()
	column := func() *Column {
		w.skip("column")
		if i := t.index(w.name()); i >= 0 {
			t.Columns[i].File, t.Columns[i].Line = db.file, line
			return &t.Columns[i]
		}
		t.Rules = append(t.Rules, whole)
		return &Column{}
	}
	switch {
	case w.take("owner"):
	case w.take("rename", "to"):
		db.rename(t, w.name())
	case w.take("rename"):
		c := column()
		w.skip("to")
		c.Name = w.name()
	case w.take("add"):
		w.skip("column", "(")
		t.add(w, db.file, line)
	case w.take("drop", "constraint"):
		if !t.dropRule("constraint " + w.name()) {
			t.Rules = append(t.Rules, whole)
		}
	case w.take("drop"):
		w.skip("column")
		name := w.name()
		if i := t.index(name); i >= 0 {
			t.Columns = slices.Delete(t.Columns, i, i+1)
		} else {
			t.Rules = append(t.Rules, whole)
		}
	case w.take("modify"):
		c := column()
		c.Type, c.Rules = splitType(w)
	case w.take("change"):
		c := column()
		c.Name = w.name()
		c.Type, c.Rules = splitType(w)
	case w.take("alter"):
		c := column()
		c.change(w)
	default:
		t.Rules = append(t.Rules, whole)
	}
}

// change applies what follows ALTER COLUMN and its name.
func (c *Column) change(w words) {
	switch {
	case w.take("type"), w.take("set", "data", "type"):
		c.Type, _ = splitType(w)
	case w.take("drop", "not", "null"):
		c.Rules = strings.ReplaceAll(c.Rules, "not null", "")
	case w.take("set"), w.peek() == "drop", w.peek() == "add":
		c.Rules += " " + w.String()
	default:
		c.Type, c.Rules = splitType(w)
	}
	c.Rules = strings.TrimSpace(c.Rules)
}

func (t *Table) index(column string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == column })
}

// maxColumns is more than any database allows.
const maxColumns = 5000

// add reads a column or a constraint.
func (t *Table) add(w words, file string, line int) {
	switch w.peek() {
	case "constraint", "primary", "foreign", "unique", "check", "exclude", "like":
		t.Rules = append(t.Rules, w.String())
		return
	case "key", "index", "fulltext":
		// In MySQL, KEY name (columns) is an index, but key varchar(9) is a column.
		if i := slices.Index(w, "("); i > 0 && i <= 3 && strings.Trim(w[i+1:].peek(), "0123456789") != "" {
			return
		}
	}
	c := Column{Name: w.name(), File: file, Line: line}
	c.Type, c.Rules = splitType(w)
	if c.Name != "" && len(t.Columns) < maxColumns && t.index(c.Name) < 0 {
		t.Columns = append(t.Columns, c)
	}
}

func (t *Table) dropRule(name string) bool {
	before := len(t.Rules)
	t.Rules = slices.DeleteFunc(t.Rules, func(rule string) bool { return strings.HasPrefix(rule, name+" ") })
	return len(t.Rules) < before
}

// splitType splits a column's definition into its type and the rules that follow the type.
func splitType(w words) (kind, rules string) {
	for i, word := range w {
		switch word {
		case "not", "null", "default", "primary", "unique", "references", "check", "constraint", "generated",
			"collate", "auto_increment", "identity", "comment", "using", "as", "after", "first":
			return w[:i].String(), w[i:].String()
		}
	}
	return w.String(), ""
}
