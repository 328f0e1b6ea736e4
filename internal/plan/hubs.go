package plan

import (
	"errors"
	"fmt"
	"slices"
)

// ValidateOwners returns an error if two tasks may write the same hub file and neither depends on the other.
// A hub file is one that many files use. The plan must be valid otherwise.
func (p Plan) ValidateOwners(hubs []string) error {
	var problems []error
	for _, hub := range hubs {
		owners := slices.DeleteFunc(Order(p.Tasks), func(t Task) bool { return !t.Writes.Match(hub) })
		for i := 1; i < len(owners); i++ {
			if first, second := owners[i-1].ID, owners[i].ID; !p.dependsOn(second, first) {
				problems = append(problems, fmt.Errorf(
					"many files use %q, and tasks %q and %q may both write it: give it to one, and let the other depend on that task or leave it out with \"!\"", hub, first, second))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// dependsOn reports whether task depends on other, directly or indirectly.
func (p Plan) dependsOn(task, other ID) bool {
	index, seen := indexByID(p.Tasks), map[ID]bool{}
	for next := []ID{task}; len(next) > 0; next = next[1:] {
		if id := next[0]; !seen[id] {
			seen[id], next = true, append(next, p.Tasks[index[id]].DependsOn...)
		}
	}
	return seen[other]
}
