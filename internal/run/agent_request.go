package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// callingTask returns the task of the agent that makes a request from the given job.
func (s *State) callingTask(id JobID) (*Task, error) {
	j := s.Jobs[id]
	switch {
	case j == nil || j.Stop == DiscardResult:
		return nil, ErrLate
	case !is[AttemptStarted](j):
		return nil, refuse("only an agent that works on a task can do that")
	}
	return s.byID[j.Task], nil
}

// validatePatterns refuses paths that t's role is never allowed to write.
func (s *State) validatePatterns(t *Task, paths glob.Set) error {
	role := s.Rules.Roles[t.Role]
	for _, pattern := range paths {
		if err := glob.Validate(pattern); err != nil {
			return Refusal(err.Error())
		}
		switch {
		case strings.HasPrefix(pattern, "!"):
			return refuse("%q is an exclusion: name only the paths that you want", pattern)
		case role.ReadOnly:
			return refuse("the %s role changes no files", t.Role)
		case len(role.Paths) > 0 && !role.Paths.Overlaps(glob.Set{pattern}) && !s.GateSet.regenerated().Match(pattern):
			return refuse("%s is outside the %s role's paths (%s): add a task to have another role change it", pattern, t.Role, english.List(role.Paths))
		}
	}
	return nil
}

// holdersOf returns the other tasks whose leases cover some of the paths. A task that works ahead of the one
// that asks does not count, since it lands later.
func (s *State) holdersOf(paths glob.Set, except *Task) []*Task {
	active := slices.DeleteFunc(slices.Clone(s.active), func(h *Task) bool { return h.Phase == Queued })
	return slices.DeleteFunc(append(active, s.queued...), func(h *Task) bool {
		return h == except || !h.HoldsLease || h.buildsOn(except) && !landsWith(h, except) || !s.leaseOverlaps(h, paths)
	})
}

// LeaseClaimed is an agent's request for more paths, and records that they were added to its lease. If other
// tasks hold the paths, the task is parked until those tasks are done.
type LeaseClaimed struct {
	Job   JobID    `json:"job"`
	Paths glob.Set `json:"paths"`
	Why   string   `json:"why"`
	// BlockedBy lists the tasks that hold the paths. The rules fill it in.
	BlockedBy []plan.ID `json:"behind,omitempty"`
}

func (b LeaseClaimed) decide(d *decider) error {
	t, err := d.callingTask(b.Job)
	if err != nil {
		return err
	}
	if len(b.Paths) == 0 || validateText(b.Why) != nil {
		return refuse("a claim needs paths, and a short reason in why")
	}
	if err := d.validatePatterns(t, b.Paths); err != nil {
		return err
	}
	// The task keeps the paths that it already has, even if another task has since changed them.
	wanted := slices.DeleteFunc(slices.Clone(b.Paths), func(p string) bool { return slices.Contains(t.ExtraPaths, p) || slices.Contains(t.Writes, p) })
	holders := d.holdersOf(wanted, t)
	for _, h := range holders {
		if err := d.validateWait(t, h); err != nil {
			return err
		}
	}
	b.BlockedBy = ids(holders)
	d.emit(t.ID, b)
	if len(holders) > 0 {
		d.park(t, fmt.Sprintf("it waited for %s, to be granted %s", english.List(b.BlockedBy), english.List(b.Paths)))
	}
	return nil
}

func (b LeaseClaimed) apply(s *State, e Event) {
	t := s.byID[e.Task]
	t.ExtraPaths, t.Claims, t.BlockedBy = slices.Concat(t.ExtraPaths, b.Paths), append(t.Claims, b), union(t.BlockedBy, b.BlockedBy)
}

// AddTask is an agent's request for a new task, which must land before the agent's own task goes on.
type AddTask struct {
	Job JobID
	// Spec is the task as the agent wrote it.
	Spec []byte
}

func (in AddTask) decide(d *decider) error {
	t, err := d.callingTask(in.Job)
	if err != nil {
		return err
	}
	// An agent that starts over may ask for the same task again.
	var named struct {
		ID plan.ID `json:"id"`
	}
	if json.Unmarshal(in.Spec, &named) == nil && slices.Contains(t.AddedDependencies, named.ID) {
		return nil
	}
	spec, err := plan.ParseTask(in.Spec, d.specs(), d.Rules.Vocabulary())
	if err != nil {
		return Refusal(err.Error())
	}
	if spec.Group != "" && spec.Group != t.Group {
		return refuse("an added task can join only your own group")
	}
	if spec.Group != "" && t.Merge != nil {
		return refuse("a merge comes first in its group, so a task that it waits for cannot join: leave out group")
	}
	if spec.ChangesTests && !t.ChangesTests {
		return refuse("only the plan can let a task delete or skip tests: leave out changesTests, and a person will be asked")
	}
	if err := d.validateWait(t, newTask(spec)); err != nil {
		return err
	}
	if err := d.mayAdd(t); err != nil {
		return err
	}
	d.emit(spec.ID, TaskAdded{Spec: spec, By: string(t.ID), Blocks: t.ID})
	d.park(t, fmt.Sprintf("it waited for %s, the task that it added", spec.ID))
	return nil
}

// AskPerson puts an agent's question to a person, and parks its task until the answer.
type AskPerson struct {
	Job  JobID
	Text string
}

func (in AskPerson) decide(d *decider) error {
	t, err := d.callingTask(in.Job)
	if err == nil {
		err = validateText(in.Text)
	}
	if err == nil {
		d.askAndPark(t, Question{Kind: AgentAsks, Text: in.Text})
	}
	return err
}

func (d *decider) askAndPark(t *Task, q Question) {
	d.park(t, "it waited for a person's answer")
	if !t.Ended() && t.Question == nil {
		d.emit(t.ID, PersonAsked{q})
	}
}
