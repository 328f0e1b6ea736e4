// Package codeview puts the code map into the terms of those who use it: a
// change's impact for the rules, words for a brief, and packages for a gate.
package codeview

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/run"
)

// View looks at one repository.
type View struct {
	*codemap.Index
	// Contracts are the files whose interfaces count as contracts, beside API operations.
	Contracts glob.Set
}

// maxOffers bounds the signatures that one change puts in the log.
const maxOffers = 200

// Impact returns what a change means for other tasks.
func (v View) Impact(ctx context.Context, change run.Change, diff git.Diff) (run.Impact, error) {
	found, err := v.Index.Impact(ctx, change, diff)
	if err != nil {
		return run.Impact{}, err
	}
	impact := run.Impact{
		Moved: symbols(found.Moved), Uses: symbols(found.Uses), Affects: found.Affects,
		Offers: map[run.Symbol]string{}, Amends: map[run.Symbol]string{},
	}
	for _, m := range found.Missing {
		impact.Missing = append(impact.Missing, run.Symbol(m.ID))
	}
	for _, l := range found.Libraries {
		if l.Version != "" {
			impact.Libraries = append(impact.Libraries, run.Library{Name: l.Name, Version: l.Version, Manifest: l.Manifest})
		}
	}
	offered := slices.Concat(found.Moved, found.Added)
	after, err := v.interfaces(ctx, change.After, offered[:min(len(offered), maxOffers)])
	if err != nil {
		return impact, err
	}
	for id, i := range after {
		impact.Offers[run.Symbol(id)] = i.Signature
	}
	before, err := v.interfaces(ctx, change.Before, found.Moved)
	for id, i := range before {
		if i.Kind == codemap.Operation || i.Kind != codemap.WholeFile && v.Contracts.Match(i.File) {
			impact.Amends[run.Symbol(id)] = i.File
		}
	}
	return impact, err
}

func (v View) interfaces(ctx context.Context, commit run.Commit, ids []codemap.ID) (map[codemap.ID]codemap.Interface, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	m, err := v.At(ctx, commit)
	if err != nil {
		return nil, err
	}
	found := map[codemap.ID]codemap.Interface{}
	for _, id := range ids {
		if i, ok := m.Interface(id); ok {
			found[id] = i
		}
	}
	return found, nil
}

func symbols(ids []codemap.ID) (all []run.Symbol) {
	for _, id := range ids {
		all = append(all, run.Symbol(id))
	}
	return all
}
