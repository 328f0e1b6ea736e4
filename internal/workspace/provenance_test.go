package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
)

func TestATreeInheritsOnlyFromItsOwnHistory(t *testing.T) {
	user, landed, refused := period{}, period{Commit: "landed"}, period{Commit: "refused"}
	step := func(p period, n int) period { p.Step = n; return p }
	for name, c := range map[string]struct {
		periods  []period
		standing int
		want     string
	}{
		"its ancestors":                 {[]period{user, landed}, 2, "/0 landed/0, 2 steps"},
		"not a refused candidate":       {[]period{user, landed, refused}, 2, "/0 landed/0, 2 steps"},
		"steps that stay valid":         {[]period{step(refused, 1), step(refused, 2), refused}, 2, "head/1 head/2, 2 steps"},
		"not a step that has changed":   {[]period{step(refused, 1), step(refused, 2)}, 1, "head/1, 1 steps"},
		"not an earlier run of a step":  {[]period{user, step(refused, 2), step(refused, 2)}, 2, "/0, 1 steps"},
		"not a step after foreign code": {[]period{user, refused, step(refused, 1)}, 2, "/0, 0 steps"},
		"not a failed step of its own":  {[]period{user, {Commit: "head", Step: 2, Failed: true}}, 1, "/0, 1 steps"},
		"no step without a record":      {nil, 2, ", 0 steps"},
	} {
		kept, validSteps := inheritedPeriods(c.periods, "head", c.standing, func(c change.Commit) bool { return c == "landed" })
		var names []string
		for _, p := range kept {
			names = append(names, fmt.Sprint(p.Commit, "/", p.Step))
		}
		if got := fmt.Sprintf("%s, %d steps", strings.Join(names, " "), validSteps); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
