package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/plan"
)

func TestFromRevision(t *testing.T) {
	current := plan.Current{
		Fixed:   []plan.Task{{ID: "done", Goal: "finished"}},
		Open:    []plan.Task{{ID: "open", Role: "api", Goal: "as planned", Retries: 7, DependsOn: []plan.ID{"done"}}},
		Dropped: []plan.ID{"gone"},
	}
	words := vocabulary
	words.Goal, words.Workflows = "the goal", map[string]plan.Workflow{"pair": {Steps: []plan.Task{
		{ID: "first", Role: "developer", Goal: "{goal}"}, {ID: "second", Role: "developer", Goal: "more"},
	}}}
	for _, c := range []struct{ name, answer, want, wantError string }{
		{name: "no tasks", answer: `{"tasks": []}`},
		{name: "an id alone keeps a task", answer: `{"tasks": [{"id": "open"}]}`, want: "open (api, 7): as planned"},
		{name: "a written task gets the defaults", answer: `{"tasks": [{"id": "open", "goal": "new"}]}`, want: "open (developer, 2): new"},
		{name: "a finished task may be repeated", answer: `{"tasks": [{"id": "done"}, {"id": "done", "goal": "finished"}]}`},
		{name: "a finished task does not change", answer: `{"tasks": [{"id": "done", "goal": "other"}]}`, want: "rewritten: [done]"},
		{name: "a dependency need not be repeated", answer: `{"tasks": [{"id": "a", "goal": "g", "dependsOn": ["done", "open", "gone"]}]}`, want: "a (developer, 2): g"},
		{name: "a dropped task can come back", answer: `{"tasks": [{"id": "gone", "goal": "g", "retries": 0}]}`, want: "gone (developer, 0): g"},
		{name: "omit names current tasks", answer: `{"tasks": [], "omit": ["open"]}`, want: "omit: [open]"},
		{name: "a workflow", answer: `{"workflow": "pair", "omit": ["second"], "tasks": []}`, want: "first (developer, 0): the goal"},

		{name: "words alone", answer: "Nothing needs to change.", wantError: `"tasks"`},
		{name: "tasks is null", answer: `{"tasks": null}`, wantError: "tasks"},
		{name: "an unknown id alone", answer: `{"tasks": [{"id": "opne"}]}`, wantError: `"goal" is missing`},
		{name: "a dropped id alone", answer: `{"tasks": [{"id": "gone"}]}`, wantError: `"goal" is missing`},
		{name: "omit names an unknown task", answer: `{"tasks": [], "omit": ["opne"]}`, wantError: `"omit" names "opne"`},
		{name: "an unknown dependency", answer: "{\"tasks\": [{\"id\": \"done\"},\n{\"id\": \"a\", \"goal\": \"g\", \"dependsOn\": [\"b\"]}]}", wantError: `:2: task "a": unknown dependency`},
		{name: "an unknown role", answer: `{"tasks": [{"id": "a", "goal": "g", "role": "cook"}]}`, wantError: "unknown role"},
		{name: "a repeated id", answer: `{"tasks": [{"id": "a", "goal": "g"}, {"id": "a", "goal": "h"}]}`, wantError: "the id is repeated"},
		{name: "an id like that of a finished task", answer: `{"tasks": [{"id": "Done", "goal": "g"}]}`, wantError: "only in case"},
		{name: "a cycle", answer: `{"tasks": [{"id": "a", "goal": "g", "dependsOn": ["a"]}]}`, wantError: "dependency cycle"},
	} {
		t.Run(c.name, func(t *testing.T) {
			revision, err := plan.FromRevision(c.answer, current, words)
			if err != nil || c.wantError != "" {
				if err == nil || c.wantError == "" || !strings.Contains(err.Error(), c.wantError) {
					t.Fatalf("got the error %v, want %q", err, c.wantError)
				}
				return
			}
			var got []string
			for _, task := range revision.Tasks {
				got = append(got, fmt.Sprintf("%s (%s, %d): %s", task.ID, task.Role, task.Retries, task.Goal))
			}
			if len(revision.Omit) > 0 {
				got = append(got, fmt.Sprint("omit: ", revision.Omit))
			}
			if len(revision.Rewritten) > 0 {
				got = append(got, fmt.Sprint("rewritten: ", revision.Rewritten))
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
