package team

import (
	"context"
	"encoding/json"
	"maps"
	"os"

	"github.com/symphony/symphony/internal/run"
)

// keyArgument is the extra argument of an idempotent tool. Calls with the same key have one effect.
const keyArgument = "key"

// object is a JSON object whose shape the user decides: a tool's arguments, or their schema.
type object = map[string]any

// A userTool is a tool that the user configured: a command, or a tool of an MCP server.
type userTool struct {
	name, description    string
	schema               object
	idempotent, approval bool
	// parse parses a call's arguments. If keyed is set, they may include keyArgument.
	parse func(data []byte, keyed bool) (object, error)
	// execute makes the call. It may keep files in dir. It keeps the files in hold open for as long as any of
	// its processes could write to dir.
	execute func(ctx context.Context, c *session, args object, dir string, hold ...*os.File) (outcome, error)
}

// An outcome is the result of calling a [userTool].
type outcome struct {
	text   string
	failed bool
	// uncertain marks a failed call that may still have had its effect.
	uncertain bool
}

func (o outcome) result() (string, error) {
	if o.failed {
		return "", run.Refusal(o.text)
	}
	return o.text, nil
}

// tool returns the tool as agents see it.
func (u userTool) tool() tool {
	schema, properties := object{}, object{}
	maps.Copy(schema, u.schema)
	// Model providers refuse a union at the top level of a schema, so its branches are merged. The tool's
	// server still validates calls against the original schema.
	for _, union := range []string{"oneOf", "anyOf", "allOf"} {
		branches, _ := schema[union].([]any)
		for _, branch := range branches {
			fields, _ := branch.(object)
			theirs, _ := fields["properties"].(object)
			maps.Copy(properties, theirs)
		}
		delete(schema, union)
	}
	own, _ := schema["properties"].(object)
	maps.Copy(properties, own)
	schema["type"], schema["properties"] = "object", properties

	// If the tool has its own argument called "key", that argument is ordinary data and does not identify
	// repeats.
	keyed := u.idempotent && properties[keyArgument] == nil
	if keyed {
		properties[keyArgument] = object{"type": "string", "description": "Names the effect, such as the id of what it is about. " +
			"A later call with the same key does nothing, and returns the first result. By default the arguments are the key."}
	}
	description := u.description
	if u.approval {
		description += " A person must approve each call: your turn ends while you wait, and you are told when to make the call again."
	}
	return tool{
		Name: u.name, Description: description, Schema: json.RawMessage(compactJSON(schema)), needsTask: u.idempotent || u.approval,
		call: func(ctx context.Context, c *session, data []byte) (string, error) {
			args, err := u.parse(data, keyed)
			if err != nil {
				return "", badArguments{err}
			}
			result, err := u.call(ctx, c, args, keyed)
			if err != nil {
				return "", err
			}
			return result.result()
		},
	}
}

func (u userTool) call(ctx context.Context, c *session, args object, keyed bool) (outcome, error) {
	start := run.EffectStarted{Job: c.Job, Call: u.name + " " + compactJSON(args), Approval: u.approval}
	if u.idempotent {
		var key any
		if keyed {
			key = args[keyArgument]
			delete(args, keyArgument)
		}
		if key == nil || key == "" {
			key = args
		}
		start.Key = effectKey(u.name, compactJSON(key))
		return u.callOnce(ctx, c, start, args)
	}
	if u.approval {
		if _, err := c.post(ctx, start); err != nil {
			return outcome{}, err
		}
		ctx = context.WithoutCancel(ctx) // The approval is now used up, so the call must not be cancelled.
	}
	dir, err := os.MkdirTemp(c.server.dir.Path, "call-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(dir)
	return u.execute(ctx, c, args, dir)
}
