package toolchain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/config/gatespec"
)

// An offence is a call that makes a gate unfit.
type offence struct {
	call
	misuse
}

// offences returns the calls of a gate that certainly rewrite source files or never end.
func offences(calls []call, at stage) (found []offence) {
	// A gate that asks git what changed rewrites files in order to check them.
	compares := slices.ContainsFunc(calls, func(c call) bool { return c.words[0] == "git" && hasAny(c.words, "diff diff-index status") })
	generates := false
	for _, c := range calls {
		m, ok := misuseOf(c)
		switch {
		case !ok:
			generates = generates || at.builds() && !isOneOf(programName(c.words[0]), "npm pnpm yarn bun turbo run-s npm-run-all cd echo "+wrappers)
		case c.optional, m.habit == neverEnds && c.supervised:
		case m.habit != neverEnds && (compares || generates): // A build may tidy the code that it generates.
		default:
			found = append(found, offence{c, m})
		}
	}
	return found
}

// reviewedGate adds a gate whose command runs the repository's own scripts. If those
// rewrite source files or never end, the gate is adapted, or else left out. It reports
// whether the gate was added as it is.
func (s *survey) reviewedGate(in folder, at stage, name, command string) (unchanged bool) {
	traced := trace(command, in, s.files)
	found := offences(traced.calls, at)
	if len(found) == 0 {
		s.gate(in, at, name, command).Rewrites = s.generatedFiles(in)
		return true
	}
	flaw := gatespec.Problem{Gate: gateName(in, name), Run: in.command(command)}
	if adapted, ok := (adapter{in, at, s.files, found}).adapt(command, traced.calls); ok {
		s.gate(in, at, name, adapted).Rewrites = s.generatedFiles(in)
		flaw.Adapted = in.command(adapted)
	} else {
		flaw.OnlyTests = at == testing // Find clears this if other tests remain.
		// The worst offence is the likeliest reason that the gate could not be adapted.
		slices.SortStableFunc(found, func(a, b offence) int { return cmp.Compare(b.habit, a.habit) })
	}
	flaw.Reason, flaw.Remedy = found[0].problem(), found[0].remedy()
	s.found.Problems = append(s.found.Problems, flaw)
	return false
}

func (o offence) problem() string {
	if o.words[0] == persistentTask {
		return fmt.Sprintf("%s marks the task %q as persistent, so it never ends", o.origin, o.words[1])
	}
	does := map[habit]string{formats: "formats files in place", fixes: "changes files in place", neverEnds: "never ends"}
	return fmt.Sprintf("%s runs `%s`, which %s", cmp.Or(o.origin, "it"), strings.Join(o.words, " "), does[o.habit])
}

func (o offence) remedy() string {
	switch {
	case o.curable():
		return fmt.Sprintf("Use `%s` there", strings.Join(o.cured(o.words), " "))
	case o.habit == neverEnds:
		return "Make it run only once"
	}
	return "Make it only check the files"
}
