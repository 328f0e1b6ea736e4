package history

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// tasks makes a task of each commit. It writes the commit's paths, and follows
// the tasks that last wrote one of them, a file where it needs a folder, or
// files in a folder where it needs a file.
func tasks(commits []commit, aside setAside, pace func() time.Duration) []plan.Task {
	var tasks []plan.Task
	wrote, wroteUnder := map[string]plan.ID{}, map[string][]plan.ID{}
	for i, c := range commits {
		t := plan.Task{
			ID: plan.ID(fmt.Sprintf("%d-%.8s", i+1, c.id)), Goal: "Replay commit " + c.id,
			Estimate: document.Duration(pace()), Retries: plan.DefaultRetries,
		}
		paths, _ := aside.split(c)
		for _, name := range paths {
			// A plan is text. For a name that is not, the lease widens instead.
			if pattern := glob.Literal(name); utf8.ValidString(name) && glob.Validate(pattern) == nil {
				t.Writes = append(t.Writes, pattern)
			}
			t.DependsOn = append(t.DependsOn, wroteUnder[name]...)
			for _, taken := range append(folders(name), name) {
				if earlier, ok := wrote[taken]; ok {
					t.DependsOn = append(t.DependsOn, earlier)
				}
			}
		}
		for _, name := range paths {
			wrote[name] = t.ID
			for _, folder := range folders(name) {
				wroteUnder[folder] = append(wroteUnder[folder], t.ID)
			}
		}
		slices.Sort(t.DependsOn)
		t.DependsOn = slices.Compact(t.DependsOn)
		tasks = append(tasks, t)
	}
	return tasks
}
