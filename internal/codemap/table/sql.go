package table

import (
	"regexp"
	"slices"
	"strings"
)

// Statement is SQL that may define or change a table.
type Statement struct {
	Words []string
	// Lines has the line of each word.
	Lines []int
}

// Use is a table that a statement names, with the first and last line of that statement.
type Use struct {
	Table       string
	First, Last int
}

// downSection matches the start of a migration's rollback section, as goose, sql-migrate, dbmate, tern and
// node-pg-migrate mark it.
var downSection = regexp.MustCompile(`(?im)^--+ *(\+goose +down|\+migrate +down|migrate:down|create above / drop below|down( migration)?\s*$)`)

// ReadSQL reads a file of SQL. It skips what it does not understand.
func ReadSQL(sql string) (Script, []Use) {
	if at := downSection.FindStringIndex(sql); at != nil {
		sql = sql[:at[0]]
	}
	var script Script
	var uses []Use
	for _, s := range statements(sql) {
		switch s.Words[0] {
		case "create", "alter", "drop", "rename":
			if slices.ContainsFunc(s.Words[:min(4, len(s.Words))], func(w string) bool { return w == "table" || w == "type" || w == "index" }) {
				script.Statements = append(script.Statements, s)
			}
		}
		for _, name := range tableNames(s.Words) {
			uses = append(uses, Use{name, s.Lines[0], s.Lines[len(s.Lines)-1]})
		}
	}
	return script, uses
}

func statements(sql string) []Statement {
	all := []Statement{{}}
	line, counted := 1, 0
	for at, word := range lex(sql) {
		line, counted = line+strings.Count(sql[counted:at], "\n"), at
		if word == ";" {
			all = append(all, Statement{})
			continue
		}
		s := &all[len(all)-1]
		s.Words, s.Lines = append(s.Words, word), append(s.Lines, line)
	}
	return slices.DeleteFunc(all, func(s Statement) bool { return s.Words == nil })
}

// NamedIn returns the tables that a program's string names, if the string is SQL or a fragment of SQL.
func NamedIn(text string) []string {
	if len(text) < len("FROM a") || !strings.ContainsAny(text, " \n") {
		return nil
	}
	contains := func(keyword string) bool { return strings.Contains(text, keyword) }
	verb, _ := nextWord(strings.TrimLeft(text, " \t\r\n(") + " ")
	if !slices.Contains([]string{"select", "insert", "update", "delete", "with", "create", "alter", "drop", "truncate", "merge"}, verb) &&
		!slices.ContainsFunc([]string{"FROM", "JOIN", "INTO", "UPDATE"}, contains) {
		return nil
	}
	var all words
	for _, word := range lex(text) {
		all = append(all, word)
	}
	return tableNames(all)
}

func tableNames(w words) []string {
	var names []string
	for len(w) > 0 {
		keyword := w[0]
		w = w[1:]
		switch keyword {
		case "from", "join", "into", "update", "table", "truncate", "references":
			w.skip("only", "table")
			for name := w.name(); name != ""; name = w.name() {
				names = append(names, name)
				if !w.nextInList() {
					break
				}
			}
		}
	}
	return names
}

// nextInList reads past an alias and a comma, as in FROM users AS u, teams.
func (w *words) nextInList() bool {
	rest := *w
	if rest.skip("as"); rest.peek() != "," {
		rest.name()
	}
	more := rest.take(",")
	if more {
		*w = rest
	}
	return more
}
