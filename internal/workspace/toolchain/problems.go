package toolchain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// A problemCall is a call that makes a command unfit for a gate, with the misuse that it matches.
type problemCall struct {
	call
	misuse
}

// problemCalls returns the calls of a gate that certainly rewrite source files or never end.
func problemCalls(calls []call, kind gateKind) (found []problemCall) {
	// A gate that asks git what changed rewrites files on purpose, to compare them with the committed
	// versions.
	compares := slices.ContainsFunc(calls, func(c call) bool { return c.words[0] == "git" && hasAny(c.words, "diff diff-index status") })
	generates := false
	for _, c := range calls {
		m, ok := misuseOf(c)
		switch {
		case !ok:
			generates = generates || kind.builds() && !isOneOf(programName(c.words[0]), "npm pnpm yarn bun turbo run-s npm-run-all cd echo "+wrappers)
		case c.optional, m.behaviour == neverEnds && c.supervised:
		case m.behaviour != neverEnds && (compares || generates): // A build may tidy the code that it generates.
		default:
			found = append(found, problemCall{c, m})
		}
	}
	return found
}

// addScriptGate adds a gate whose command runs the repository's own scripts. If those scripts rewrite source
// files or never end, the gate is adapted or else left out, and a problem is recorded. It reports whether
// the gate was added unchanged.
func (f *finder) addScriptGate(in folder, kind gateKind, name, command string) (unchanged bool) {
	traced := trace(command, in, f.files)
	found := problemCalls(traced.calls, kind)
	if len(found) == 0 {
		f.addGate(in, kind, name, command).Rewrites = f.generatedFiles(in)
		return true
	}
	problem := gatespec.Problem{Gate: gateName(in, name), Run: in.command(command)}
	if adapted, ok := (adapter{in, kind, f.files, found}).adapt(command, traced.calls); ok {
		f.addGate(in, kind, name, adapted).Rewrites = f.generatedFiles(in)
		problem.Adapted = in.command(adapted)
	} else {
		problem.OnlyTests = kind == testing // Find clears this if other tests remain.
		// The worst behaviour is the likeliest reason that the gate could not be adapted.
		slices.SortStableFunc(found, func(a, b problemCall) int { return cmp.Compare(b.behaviour, a.behaviour) })
	}
	problem.Reason, problem.Remedy = found[0].reason(), found[0].remedy()
	f.found.Problems = append(f.found.Problems, problem)
	return false
}

func (p problemCall) reason() string {
	if p.words[0] == persistentTask {
		return fmt.Sprintf("%s marks the task %q as persistent, so it never ends", p.origin, p.words[1])
	}
	does := map[behaviour]string{formats: "formats files in place", fixes: "changes files in place", neverEnds: "never ends"}
	return fmt.Sprintf("%s runs `%s`, which %s", cmp.Or(p.origin, "it"), strings.Join(p.words, " "), does[p.behaviour])
}

func (p problemCall) remedy() string {
	switch {
	case p.correctable():
		return fmt.Sprintf("Use `%s` there", strings.Join(p.corrected(p.words), " "))
	case p.behaviour == neverEnds:
		return "Make it run only once"
	}
	return "Make it only check the files"
}
