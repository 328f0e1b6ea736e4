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

// maxSignatures bounds the signatures that one change puts in the log.
const maxSignatures = 200

// Impact returns what a change means for other tasks.
func (v View) Impact(ctx context.Context, change run.Change, diff git.Diff) (run.Impact, error) {
	found, err := v.Index.Impact(ctx, change, diff)
	if err != nil {
		return run.Impact{}, err
	}
	impact := run.Impact{
		Moved: symbols(found.Moved), Uses: symbols(found.Uses), Affects: found.Affects,
		Offers: run.Offers{}, Amends: map[run.Symbol]string{},
	}
	for _, m := range found.Missing {
		impact.Missing = append(impact.Missing, run.Symbol(m.ID))
	}
	for _, l := range found.Libraries {
		if l.Version != "" {
			impact.Libraries = append(impact.Libraries, run.Library{Name: l.Name, Version: l.Version, Manifest: l.Manifest})
		}
	}
	after, err := v.interfaces(ctx, change.After, slices.Concat(found.Moved, found.Added))
	if err != nil {
		return impact, err
	}
	for n, i := range after {
		if n >= maxSignatures {
			i.Signature = ""
		}
		impact.Offers[run.Symbol(i.ID)] = run.Offer{Version: i.Version, Signature: i.Signature}
	}
	before, err := v.interfaces(ctx, change.Before, found.Moved)
	if err != nil {
		return impact, err
	}
	for _, i := range before {
		if i.Kind == codemap.Operation || v.Contracts.Match(i.File) {
			impact.Amends[run.Symbol(i.ID)] = i.File
		}
	}
	return impact, v.addOpaqueContracts(ctx, change, diff, &impact)
}

// addOpaqueContracts counts a contract in which the map finds no interface, such
// as a .proto file, as one symbol. Any change moves it.
func (v View) addOpaqueContracts(ctx context.Context, change run.Change, diff git.Diff, impact *run.Impact) error {
	for _, f := range diff.Files {
		if f.Status == git.Added || !v.Contracts.Match(f.Path) {
			continue
		}
		m, err := v.At(ctx, change.Before)
		if err != nil {
			return err
		}
		if len(m.In(glob.Set{glob.Literal(f.Path)})) > 0 {
			continue
		}
		whole := run.Symbol(f.Path)
		impact.Moved, impact.Amends[whole] = append(impact.Moved, whole), f.Path
		if f.Status != git.Deleted {
			impact.Offers[whole] = run.Offer{Version: diff.Digest[:12]}
		}
	}
	return nil
}

// interfaces returns those of the ids that a commit has.
func (v View) interfaces(ctx context.Context, commit run.Commit, ids []codemap.ID) (found []codemap.Interface, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	m, err := v.At(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if i, ok := m.Interface(id); ok {
			found = append(found, i)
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
