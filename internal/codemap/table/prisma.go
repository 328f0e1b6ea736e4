package table

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// prismaWord also matches comments, so that they can be dropped.
	prismaWord    = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//.*|(?s:/\*.*?\*/)|@*[\w.]+(?:\[\]|\?)?|\n|\S`)
	prismaScalars = []string{"String", "Boolean", "Int", "BigInt", "Float", "Decimal", "DateTime", "Json", "Bytes"}
)

// A block is a model, an enum or the like, with the words on each of its lines.
type block struct {
	kind, name string
	line       int
	rows       []row
}

type row struct {
	words []string
	line  int
}

// ReadPrisma reads a Prisma schema. It skips what it does not understand.
func ReadPrisma(schema string) Script {
	blocks := prismaBlocks(schema)
	enums := map[string]string{}
	for _, b := range blocks {
		if b.kind == "enum" || b.kind == "type" {
			var values []string
			for _, r := range b.rows {
				values = append(values, prismaText(r.words))
			}
			enums[b.name] = b.kind + " " + b.name + " {" + strings.Join(values, ", ") + "}"
		}
	}
	var script Script
	for _, b := range blocks {
		if b.kind == "model" || b.kind == "view" {
			script.Models = append(script.Models, b.model(enums))
		}
	}
	return script
}

func (b block) model(enums map[string]string) Table {
	t := Table{Name: strings.ToLower(b.name), Model: b.name, Line: b.line}
	for _, r := range b.rows {
		var kind string
		if len(r.words) > 1 {
			kind = strings.TrimRight(r.words[1], "[]?")
		}
		switch {
		case r.words[0] == "@@index":
		case r.words[0] == "@@map":
			t.Name = mappedName(r.words)
		case slices.Contains(prismaScalars, kind), enums[kind] != "":
			c := Column{Name: strings.ToLower(r.words[0]), Field: r.words[0], Type: r.words[1], Rules: prismaText(r.words[2:]), Line: r.line}
			if i := slices.Index(r.words, "@map"); i >= 0 {
				c.Name = mappedName(r.words[i:])
			}
			t.Columns = append(t.Columns, c)
			if enum := enums[kind]; enum != "" && !slices.Contains(t.Rules, enum) {
				t.Rules = append(t.Rules, enum)
			}
		default:
			t.Rules = append(t.Rules, prismaText(r.words))
		}
	}
	return t
}

// mappedName returns the name in @map("name").
func mappedName(words []string) string {
	for _, word := range words {
		if word[0] == '"' {
			return strings.ToLower(strings.Trim(word, `"`))
		}
	}
	return ""
}

var spaceRemover = strings.NewReplacer(" (", "(", "( ", "(", " )", ")", "[ ", "[", " ]", "]", " ,", ",", " :", ":")

func prismaText(words []string) string {
	return spaceRemover.Replace(spaceRemover.Replace(strings.Join(words, " ")))
}

func prismaBlocks(schema string) []block {
	var blocks []block
	var open *block
	var words []string
	line := 1
	for _, word := range prismaWord.FindAllString(schema, -1) {
		switch {
		case strings.HasPrefix(word, "//"), strings.HasPrefix(word, "/*"):
		case word == "{" && len(words) == 2:
			open, words = &block{kind: words[0], name: words[1], line: line}, nil
		case word == "\n", word == "}":
			if open != nil && words != nil {
				open.rows = append(open.rows, row{words, line})
			}
			if words = nil; open != nil && word == "}" {
				blocks, open = append(blocks, *open), nil
			}
		default:
			words = append(words, word)
		}
		line += strings.Count(word, "\n")
	}
	return blocks
}
