package codemap

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/codemap/openapi"
	"github.com/symphony/symphony/internal/codemap/outline"
	"github.com/symphony/symphony/internal/codemap/table"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/git"
)

// Schemas are the API contracts and database tables of a commit. The caller must not modify them.
type Schemas struct {
	// Contracts are in order of file, and Tables in order of name.
	Contracts []openapi.Contract
	Tables    []table.Table

	blobs map[string]string
	facts map[string]*schemaFacts

	byID map[ID]Interface
	// operations has the ID for each index that the router returns.
	operations []ID
	router     *openapi.Router
	// tables has IDs by the lower-case name of a table or a Prisma model.
	tables map[string]ID
}

type schemaFacts struct {
	// Contract is set if the file looks like the root document of a contract.
	Contract bool          `json:",omitempty"`
	Script   *table.Script `json:",omitempty"`
}

const (
	sqlFormat      = "sql"
	prismaFormat   = "prisma"
	documentFormat = "document"
)

var schemaReader = factReader[schemaFacts]{
	kind:   "schema",
	format: schemaFormat,
	read: func(format string, b git.Blob) (*schemaFacts, bool) {
		if format == documentFormat || b.Truncated {
			return &schemaFacts{Contract: format == documentFormat && openapi.LooksLikeContract(b.Content)}, true
		}
		var script table.Script
		if text := strings.ToValidUTF8(strings.TrimPrefix(string(b.Content), "\ufeff"), "?"); format == sqlFormat {
			script, _ = table.ReadSQL(text)
		} else {
			script = table.ReadPrisma(text)
		}
		return &schemaFacts{Script: &script}, true
	},
}

// MayBeSchema reports whether a file's name suggests that the file defines a table or is part of a contract.
func MayBeSchema(file string) bool { return schemaFormat(file) != "" }

func schemaFormat(file string) string {
	var format string
	switch path.Ext(file) {
	case ".sql":
		format = sqlFormat
	case ".prisma":
		format = prismaFormat
	case ".yaml", ".yml", ".json":
		name := path.Base(file)
		isSettings := manifest.FormatOf(file, false) != "" || strings.Contains(name, "-lock.") || name == "symphony.yaml" || name == "turbo.json"
		if !isSettings && name[0] != '.' && !strings.HasPrefix(file, ".github/") {
			format = documentFormat
		}
	}
	if format == "" || manifest.IsTestData(file) {
		return ""
	}
	return format
}

// Schemas returns a commit's contracts and tables, without reading any code.
func (x *Index) Schemas(ctx context.Context, c change.Commit) (*Schemas, error) {
	s, err := x.schemas.get(ctx, c, func(last *Schemas) (*Schemas, error) {
		files, err := x.list(ctx, c)
		if err != nil {
			return nil, err
		}
		facts, err := schemaReader.all(ctx, x, files, last.blobs, last.facts)
		if err != nil {
			return nil, err
		}
		s := &Schemas{Tables: last.Tables, blobs: files.blobs, facts: facts}
		if scripts := s.scripts(); !maps.Equal(scripts, last.scripts()) {
			s.Tables = table.Build(scripts)
		}
		for _, file := range files.paths {
			if f := facts[file]; f != nil && f.Contract {
				contract, err := x.contract(ctx, file, files, last)
				if err != nil {
					return nil, err
				} else if contract.Parts != nil {
					s.Contracts = append(s.Contracts, contract)
				}
			}
		}
		s.register()
		return s, nil
	})
	if err != nil {
		return nil, fmt.Errorf("find the contracts and tables of %s: %w", c.Short(), err)
	}
	return s, nil
}

func (s *Schemas) scripts() map[string]*table.Script {
	scripts := map[string]*table.Script{}
	for file, f := range s.facts {
		if f.Script != nil {
			scripts[file] = f.Script
		}
	}
	return scripts
}

// contract loads the contract whose root is file. It reuses the contract from last if none of its parts has
// changed.
func (x *Index) contract(ctx context.Context, file string, files *listing, last *Schemas) (openapi.Contract, error) {
	changed := func(part string) bool { return files.blobs[part] != last.blobs[part] }
	for _, old := range last.Contracts {
		if old.File == file && !slices.ContainsFunc(old.Parts, changed) {
			return old, nil
		}
	}
	return openapi.Load(file, func(parts []string) (map[string][]byte, error) { return x.read(ctx, files, parts) })
}

// Documents returns the content of the named files in a commit. It skips files that are missing or larger
// than [document.MaxSize].
func (x *Index) Documents(ctx context.Context, c change.Commit, names []string) (map[string][]byte, error) {
	files, err := x.list(ctx, c)
	if err != nil {
		return nil, err
	}
	return x.read(ctx, files, names)
}

func (x *Index) read(ctx context.Context, files *listing, names []string) (map[string][]byte, error) {
	var present, blobs []string
	for _, name := range names {
		if blob := files.blobs[name]; blob != "" {
			present, blobs = append(present, name), append(blobs, blob)
		}
	}
	contents := map[string][]byte{}
	return contents, x.repo.ReadBlobs(ctx, blobs, document.MaxSize, func(i int, b git.Blob) {
		if !b.Truncated && !b.Missing {
			contents[present[i]] = b.Content
		}
	})
}

// register creates an interface for each operation and table.
func (s *Schemas) register() {
	s.byID, s.tables = map[ID]Interface{}, map[string]ID{}
	var operations []openapi.Operation
	for _, c := range s.Contracts {
		if c.Broken {
			s.byID[ID(c.File)] = wholeFile(c.File, s.blobs[c.File])
		}
		for _, o := range c.Operations {
			name := o.Method + " " + o.Path
			id := ID(c.File + "#" + name)
			s.byID[id] = Interface{id, Operation, name, c.File, o.Line, outline.Shorten(o.Signature), version(o.Version)}
			operations, s.operations = append(operations, o), append(s.operations, id)
		}
	}
	s.router = openapi.NewRouter(operations)

	sums := map[ID]uint64{}
	for _, t := range s.Tables {
		id, definition := ID(tablePrefix+"#"+t.Name), t.String()
		sums[id] += xxhash.Sum64String(definition)
		shown, seen := s.byID[id]
		if !seen || t.Model != "" { // Prefer Prisma's model, because programs use the model.
			shown = Interface{ID: id, Kind: Table, Name: t.Name, File: t.File, Line: t.Line, Signature: outline.Shorten(definition)}
		}
		shown.Version = version(sums[id])
		s.byID[id], s.tables[t.Name] = shown, id
		if model := strings.ToLower(t.Model); model != "" && s.tables[model] == "" {
			s.tables[model] = id
		}
	}
}

// resolveMention calls visit with each operation or table that a mention refers to.
func (s *Schemas) resolveMention(m outline.Mention, visit func(ID)) {
	var positions []int
	switch m.As {
	case outline.MaybeTable:
		if id := s.tables[m.Text]; id != "" {
			visit(id)
		}
	case outline.MaybeRoute:
		positions = s.router.ByRoute(m.Text)
	case outline.MaybeOperation, outline.MaybeMember:
		positions = s.router.ByOperationID(m.Text)
	}
	for _, i := range positions {
		visit(s.operations[i])
	}
}
