package plan

import (
	"errors"
	"fmt"
	"slices"
)

// ValidateOwners refuses a checked plan in which two tasks may write one hub file,
// and neither comes after the other.
func (p Plan) ValidateOwners(hubs []string) error {
	var problems []error
	for _, hub := range hubs {
		owners := slices.DeleteFunc(Order(p.Tasks), func(t Task) bool { return !t.Writes.Match(hub) })
		for i := 1; i < len(owners); i++ {
			if first, second := owners[i-1].ID, owners[i].ID; !p.follows(second, first) {
				problems = append(problems, fmt.Errorf(
					"many files use %q, and tasks %q and %q may both write it: give it to one, and let the other depend on that task or leave it out with \"!\"", hub, first, second))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// follows says that one task depends on another, directly or not.
func (p Plan) follows(task, other ID) bool {
	index, seen := indexByID(p.Tasks), map[ID]bool{}
	for next := []ID{task}; len(next) > 0; next = next[1:] {
		if id := next[0]; !seen[id] {
			seen[id], next = true, append(next, p.Tasks[index[id]].DependsOn...)
		}
	}
	return seen[other]
}
