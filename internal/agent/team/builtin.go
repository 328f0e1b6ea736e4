package team

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/document"
)

// builtIn returns the team's own tools.
var builtIn = sync.OnceValue(func() []tool {
	const waits = " Your turn ends while you wait, and you are called again with your files in place."
	return []tool{
		withoutTask(define(role.ListTasks, (*session).listTasks,
			"Lists the tasks of the run, one JSON object a line: id, role, state, the start of the goal, and the paths held.")),
		withoutTask(define(role.ReadTask, (*session).readTask,
			"Shows one task: what it was asked to do, its state, and its approach, report, answer and files so far.")),
		define(role.Approach, (*session).approach,
			"States what you mean to do, before you write. Tells you at once if a path is outside your role, guarded, or held by another task."),
		define(role.Claim, (*session).claim,
			"Adds paths to those that you hold. Needed for guarded paths. If another task holds one, you wait until it is done."+waits),
		withoutTask(define(role.RunGates, (*session).runGates,
			"Runs the gates on a clean checkout of your files, without ignored files, and returns what failed. If you change nothing after a pass, your work lands sooner.")),
		define(role.NoteDecision, (*session).noteDecision,
			"Records a choice that the whole team must keep to, such as a name or a format. Every later attempt and review is told."),
		define(role.Ask, (*session).ask,
			"Asks a person something that the task and the repository cannot answer. It may take hours."+waits),
		define(role.Report, (*session).report,
			"Gives your account of the work, for its commit and for the tasks that depend on it. Call it last."),
		{
			Name: role.AddTask, Schema: schemaOf[addTaskArgs](), needsTask: true, call: addTask,
			Description: "Adds a task that must land before yours can go on, such as a change outside your role's paths." + waits,
		},
		define(role.Send, (*session).send,
			"Sends mail to another task. It arrives with that agent's next tool result or turn, and the task cannot land before then."),
		define(role.Inbox, (*session).inbox,
			"Returns the mail that has arrived since your turn began, or since you last called this. It does not wait."),
		define(role.Publish, (*session).publish,
			"Announces a topic, such as api.interface.defined. Tasks that wait for it go on, but see your files only once they have landed."),
		withoutTask(define(role.QueryContext, (*session).queryContext,
			"Finds interfaces with their signatures and users, and what earlier runs and the docs say. If one that it returns changes, you are told.")),
		define(role.Checkpoint, (*session).checkpoint,
			"Hands in a finished file or feature while you go on. It is reviewed meanwhile, and the test writers of your group are shown it."),
		define(role.WaitFor, (*session).waitFor,
			"Returns what was published on a topic, or else waits until it is."+waits),
	}
})

// define makes a tool from a method. The type Args gives the tool's schema.
func define[Args any](name string, method func(*session, context.Context, Args) (string, error), description string) tool {
	return tool{
		Name: name, Description: description, Schema: schemaOf[Args](), needsTask: true,
		call: func(ctx context.Context, c *session, data []byte) (string, error) {
			var args Args
			if _, err := document.ReadFromModel("arguments", data, &args); err != nil {
				return "", badArguments{err}
			}
			return method(c, ctx, args)
		},
	}
}

// withoutTask offers a tool to planners, judges and reviewers too.
func withoutTask(t tool) tool {
	t.needsTask = false
	return t
}

func schemaOf[Args any]() json.RawMessage {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // A test lists every tool.
	}
	// A slice may be null, so its "type" is a list of two types. Some providers refuse such a list.
	for _, p := range schema.Properties {
		if p.Items != nil {
			p.Type, p.Types = "array", nil
		}
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	return json.RawMessage(compactJSON(schema))
}
