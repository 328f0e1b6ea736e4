package plan

import "slices"

// MapText returns a copy of the plan, with change applied to each text that agents and people read as prose.
func (p Plan) MapText(change func(string) string) Plan {
	p.Goal, p.Assessment, p.Tasks = change(p.Goal), change(p.Assessment), slices.Clone(p.Tasks)
	for i := range p.Tasks {
		t := &p.Tasks[i]
		t.Goal, t.Background, t.Constraints = change(t.Goal), change(t.Background), slices.Clone(t.Constraints)
		for j, constraint := range t.Constraints {
			t.Constraints[j] = change(constraint)
		}
	}
	return p
}
