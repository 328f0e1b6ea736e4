package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

var failureBranches = []string{string(Escalate), string(Degrade), string(Compensate), string(Fail)}

func (t subject) checkFields() {
	if t.ID == "" {
		t.refuse(t.at, `"id" is missing`)
	} else if err := t.ID.Validate(); err != nil {
		t.refuse(t.at.At("id"), "an id %v", err)
	}
	if blank(t.Goal) {
		t.refuse(t.at.At("goal"), `"goal" is missing; say what the task should achieve`)
	}
	if err := ID(t.Group).Validate(); err != nil && t.Group != "" {
		t.refuse(t.at.At("group"), "a group's name %v", err)
	}
	if t.Retries < 0 || t.Retries > maxRetries {
		t.refuse(t.at.At("retries"), `"retries" must be from 0 to %d, not %d`, maxRetries, t.Retries)
	}
	if t.Estimate < 0 || t.Estimate > maxEstimate {
		t.refuse(t.at.At("estimate"), `"estimate" must be from 0s to %v, not %v`, maxEstimate, t.Estimate)
	}
	if branch := string(cmp.Or(t.OnFailure, Escalate)); !slices.Contains(failureBranches, branch) {
		t.refuse(t.at.At("onFailure"), "unknown onFailure %.60q%s", branch, document.SuggestOrList(branch, failureBranches))
	}
	if slices.ContainsFunc(t.WaitFor, blank) {
		t.refuse(t.at.At("waitFor"), `"waitFor" holds an empty topic, which nobody can publish`)
	}
	if t.When != nil {
		t.checkCondition(t.at.At("when"), *t.When)
	}
	t.checkPatterns("reads", t.Reads)
	t.checkPatterns("writes", t.Writes)
	for i, a := range t.Acceptance {
		t.checkAcceptance(t.at.At("acceptance").Item(i), a)
	}
}

func (t subject) checkPatterns(key string, patterns glob.Set) {
	for i, err := range patterns.Problems() {
		t.refuse(t.at.At(key).Item(i), "%q: %v", key, err)
	}
}

func (t subject) checkAcceptance(at document.Position, a Acceptance) {
	kinds := 0
	for _, given := range []bool{!blank(a.Run), len(a.Contains) > 0, len(a.AnyOf) > 0, !blank(a.Judge), !blank(a.Manual)} {
		if given {
			kinds++
		}
	}
	if kinds != 1 {
		t.refuse(at, "each acceptance item takes exactly one of run, contains, anyOf, judge and manual, and this has %d", kinds)
	}
	if slices.ContainsFunc(slices.Concat(a.Contains, a.AnyOf), blank) {
		t.refuse(at, "acceptance looks for empty text, which any output holds")
	}
}

var outcomes = []string{"done", "degraded", "skipped"}

func (t subject) checkCondition(at document.Position, c Condition) {
	switch aboutTask := c.Is != "" || c.Says != ""; {
	case aboutTask != (c.Task != "") || aboutTask == (c.Topic != ""):
		t.refuse(at, `"when" takes a task with "is" or "says", or else a topic`)
	case aboutTask && !slices.Contains(t.DependsOn, c.Task):
		t.refuse(at.At("task"), `"when" is about %.60q, so add that to "dependsOn"`, c.Task)
	case len(t.DependsOn) == 0:
		t.refuse(at, `"when" is decided once the dependencies have ended, so add the topic's publisher to "dependsOn"`)
	case c.Is != "" && !slices.Contains(outcomes, c.Is):
		t.refuse(at.At("is"), "unknown outcome %.60q%s", c.Is, document.SuggestOrList(c.Is, outcomes))
	}
}

func (t subject) checkRole(v Vocabulary) {
	name := cmp.Or(t.Role, DefaultRole)
	role, ok := v.Roles[name]
	if !ok {
		t.refuse(t.at.At("role"), "unknown role %.60q%s", name, document.SuggestOrList(name, slices.Sorted(maps.Keys(v.Roles))))
		return
	}
	for i, tool := range t.Tools {
		if !slices.Contains(role.Tools, tool) {
			t.refuse(t.at.At("tools").Item(i), "role %q has no tool %.60q%s", name, tool, document.SuggestOrList(tool, role.Tools))
		}
	}
	switch {
	case len(t.Writes) == 0:
	case role.ReadOnly:
		t.refuse(t.at.At("writes"), `role %q is read-only; remove "writes" or choose another role`, name)
	case len(role.Paths) > 0 && !t.Writes.Overlaps(role.Paths):
		t.refuse(t.at.At("writes"), `all of "writes" lies outside %q, the paths of role %q; change it or choose another role`, role.Paths, name)
	}
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
