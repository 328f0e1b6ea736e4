// Package codeview adapts the code map to what a run needs. It gives a change's impact to the rules,
// descriptions of code to briefs and agents, and the affected packages to gates.
//
// Package codemap finds the facts, and knows nothing of tasks or gates. This package selects among those
// facts and formats them.
package codeview

import (
	"context"
	"slices"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/glob"
)

// View answers a run's questions about one repository's code.
type View struct {
	*codemap.Index
	// Contracts are the files whose interfaces count as contracts. API operations always count.
	Contracts glob.Set
}

// maxSignatures limits how many signatures one change adds to the event log.
const maxSignatures = 200

// Impact returns what a change means for other tasks.
func (v View) Impact(ctx context.Context, patch change.Change, diff git.Diff) (change.Impact, error) {
	found, err := v.Index.Impact(ctx, patch, diff)
	if err != nil {
		return change.Impact{}, err
	}
	impact := change.Impact{
		ChangedSymbols: symbols(found.Changed), Uses: symbols(found.Uses), Affects: found.Affects,
		Libraries: libraries(found.Libraries), RemovedLibraries: libraries(found.RemovedLibraries),
		Exports: change.Exports{}, Amends: map[change.Symbol]string{},
	}
	for _, m := range found.Missing {
		impact.Missing = append(impact.Missing, change.Symbol(m.ID))
	}
	after, err := v.interfaces(ctx, patch.After, slices.Concat(found.Changed, found.Extended, found.Added))
	if err != nil {
		return impact, err
	}
	for n, i := range after {
		if n >= maxSignatures {
			i.Signature = ""
		}
		impact.Exports[change.Symbol(i.ID)] = change.Export{Version: i.Version, Signature: i.Signature}
	}
	before, err := v.interfaces(ctx, patch.Before, found.Changed)
	if err != nil {
		return impact, err
	}
	for _, i := range before {
		if (i.Kind == codemap.Operation || v.Contracts.Match(i.File)) && !movedUnchanged(i, after) {
			impact.Amends[change.Symbol(i.ID)] = i.File
		}
	}
	return impact, v.addOpaqueContracts(ctx, patch, diff, &impact)
}

// movedUnchanged reports whether an operation is now in another file, and otherwise as it was. Code names an
// operation by its route, so its finished consumers need no follow-up.
func movedUnchanged(old codemap.Interface, now []codemap.Interface) bool {
	return old.Kind == codemap.Operation && !slices.ContainsFunc(now, func(i codemap.Interface) bool { return i.ID == old.ID }) &&
		slices.ContainsFunc(now, func(i codemap.Interface) bool { return i.Name == old.Name && i.Version == old.Version })
}

// addOpaqueContracts treats a contract file in which the map finds no interface, such as a .proto file, as
// one symbol. Any edit to the file changes that symbol.
func (v View) addOpaqueContracts(ctx context.Context, patch change.Change, diff git.Diff, impact *change.Impact) error {
	for _, f := range diff.Files {
		if f.Status == git.Added || !v.Contracts.Match(f.Path) {
			continue
		}
		m, err := v.At(ctx, patch.Before)
		if err != nil {
			return err
		}
		if len(m.DeclaredIn(glob.Set{glob.Literal(f.Path)})) > 0 {
			continue
		}
		whole := change.Symbol(f.Path)
		impact.ChangedSymbols, impact.Amends[whole] = append(impact.ChangedSymbols, whole), f.Path
		if f.Status != git.Deleted {
			impact.Exports[whole] = change.Export{Version: diff.Digest[:12]}
		}
	}
	return nil
}

// interfaces returns the interfaces of a commit that have these ids. It skips unknown ids.
func (v View) interfaces(ctx context.Context, commit change.Commit, ids []codemap.ID) (found []codemap.Interface, err error) {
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

func symbols(ids []codemap.ID) (all []change.Symbol) {
	for _, id := range ids {
		all = append(all, change.Symbol(id))
	}
	return all
}

func libraries(found []codemap.Library) (all []change.Library) {
	for _, l := range found {
		all = append(all, change.Library{Name: l.Name, Version: l.Version, Manifest: l.Manifest, Ecosystem: string(l.Ecosystem)})
	}
	return all
}
