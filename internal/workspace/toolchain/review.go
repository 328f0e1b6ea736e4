package toolchain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// An problemCall is a call that makes a gate unfit.
type problemCall struct {
	call
	misuse
}

// problemCalls returns the calls of a gate that certainly rewrite source files or never end.
func problemCalls(calls []call, at gateKind) (found []problemCall) {
	// A gate that asks git what changed rewrites files in order to check them.
	compares := slices.ContainsFunc(calls, func(c call) bool { return c.words[0] == "git" && hasAny(c.words, "diff diff-index status") })
	generates := false
	for _, c := range calls {
		m, ok := misuseOf(c)
		switch {
		case !ok:
			generates = generates || at.builds() && !isOneOf(programName(c.words[0]), "npm pnpm yarn bun turbo run-s npm-run-all cd echo "+wrappers)
		case c.optional, m.behaviour == neverEnds && c.supervised:
		case m.behaviour != neverEnds && (compares || generates): // A build may tidy the code that it generates.
		default:
			found = append(found, problemCall{c, m})
		}
	}
	return found
}

// addScriptGate adds a gate whose command runs the repository's own scripts. If those
// rewrite source files or never end, the gate is adapted, or else left out. It reports
// whether the gate was added as it is.
func (s *finder) addScriptGate(in folder, at gateKind, name, command string) (unchanged bool) {
	traced := trace(command, in, s.files)
	found := problemCalls(traced.calls, at)
	if len(found) == 0 {
		s.addGate(in, at, name, command).Rewrites = s.generatedFiles(in)
		return true
	}
	problem := gatespec.Problem{Gate: gateName(in, name), Run: in.command(command)}
	if adapted, ok := (adapter{in, at, s.files, found}).adapt(command, traced.calls); ok {
		s.addGate(in, at, name, adapted).Rewrites = s.generatedFiles(in)
		problem.Adapted = in.command(adapted)
	} else {
		problem.OnlyTests = at == testing // Find clears this if other tests remain.
		// The worst offence is the likeliest reason that the gate could not be adapted.
		slices.SortStableFunc(found, func(a, b problemCall) int { return cmp.Compare(b.behaviour, a.behaviour) })
	}
	problem.Reason, problem.Remedy = found[0].reason(), found[0].remedy()
	s.found.Problems = append(s.found.Problems, problem)
	return false
}

func (o problemCall) reason() string {
	if o.words[0] == persistentTask {
		return fmt.Sprintf("%s marks the task %q as persistent, so it never ends", o.origin, o.words[1])
	}
	does := map[behaviour]string{formats: "formats files in place", fixes: "changes files in place", neverEnds: "never ends"}
	return fmt.Sprintf("%s runs `%s`, which %s", cmp.Or(o.origin, "it"), strings.Join(o.words, " "), does[o.behaviour])
}

func (o problemCall) remedy() string {
	switch {
	case o.correctable():
		return fmt.Sprintf("Use `%s` there", strings.Join(o.corrected(o.words), " "))
	case o.behaviour == neverEnds:
		return "Make it run only once"
	}
	return "Make it only check the files"
}
