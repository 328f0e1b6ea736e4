package codeview

import (
	"context"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/config/gatespec"
)

// Scope is the packages that the gates must cover.
type Scope struct {
	Packages []codemap.Package
	// AffectedOnly is set if Packages is only a part of the repository's packages.
	AffectedOnly bool
	all          []codemap.Package
}

// Scope returns the packages that a change to files affects: the packages of those files, and all packages
// that depend on them. With no files, the scope is every package.
func (v View) Scope(ctx context.Context, commit change.Commit, files []string) (Scope, error) {
	graph, err := v.Packages(ctx, commit)
	if affected, all := graph.Affected(files); len(files) > 0 && !all && len(affected) < len(graph.Packages) {
		return Scope{Packages: affected, AffectedOnly: true, all: graph.Packages}, err
	}
	return Scope{Packages: graph.Packages}, err
}

// Folders returns the value of SYMPHONY_AFFECTED: the packages' folders, one to a line. It returns "." if
// the list is empty or too long.
func (s Scope) Folders() string {
	var dirs []string
	for _, p := range s.Packages {
		dirs = append(dirs, p.Dir)
	}
	if text := strings.Join(slices.Compact(dirs), "\n"); text != "" && len(text) <= maxArgument {
		return text
	}
	return "."
}

// maxArgument stays under what Linux allows for one argument or variable.
const maxArgument = 100 << 10

// Command returns a gate's command for this scope, or "" if none of the gate's packages is affected. Only
// found gates can be narrowed, so other gates get their full command.
func (s Scope) Command(g gatespec.Gate) string {
	if !s.AffectedOnly || g.Narrow.Run == "" {
		return g.Run
	}
	var flags []string
	runs := func(p codemap.Package) bool { return string(p.Ecosystem) == g.Narrow.Kind && p.Root == g.Narrow.Dir }
	for _, p := range s.Packages {
		if runs(p) {
			flags = append(flags, "'"+strings.ReplaceAll(g.Narrow.Flag+p.Name, "'", `'\''`)+"'")
		}
	}
	own := slices.DeleteFunc(slices.Clone(s.all), func(p codemap.Package) bool { return !runs(p) })
	switch command := strings.Replace(g.Narrow.Run, "{}", strings.Join(flags, " "), 1); {
	case len(flags) == 0:
		return ""
	case len(flags) == len(own), len(command) > maxArgument:
		return g.Run
	default:
		return command
	}
}
