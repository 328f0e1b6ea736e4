package team

import (
	"context"
	"encoding/json"
	"maps"
	"os"

	"github.com/symphony/symphony/internal/run"
)

// keyArgument is what an idempotent tool takes beside its own arguments.
const keyArgument = "key"

// object is JSON whose shape is the user's business: arguments, or their schema.
type object = map[string]any

// An outside tool is one of the user's: a command, or a tool of an MCP server.
type outside struct {
	name, description    string
	schema               object
	idempotent, approval bool
	// parse reads a call's arguments, the key among them.
	parse func(data []byte, keyed bool) (object, error)
	// act makes the call. It may keep files in dir, and keeps hold open for as
	// long as a process of its own could write there.
	act func(ctx context.Context, c *session, args object, dir string, hold ...*os.File) (outcome, error)
}

// An outcome is how the call of an outside tool went.
type outcome struct {
	text   string
	failed bool
	// unsure marks a failure that may have had the effect all the same.
	unsure bool
}

func (o outcome) result() (string, error) {
	if o.failed {
		return "", run.Refusal(o.text)
	}
	return o.text, nil
}

func (o outside) tool() tool {
	schema, properties := object{}, object{}
	maps.Copy(schema, o.schema)
	// Model providers refuse a union at the top. The tool's server still holds a call to it.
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

	// A tool's own argument of that name is data, which says nothing of repeats.
	keyed := o.idempotent && properties[keyArgument] == nil
	if keyed {
		properties[keyArgument] = object{"type": "string", "description": "Names the effect, such as the id of what it is about. " +
			"A later call with the same key does nothing, and returns the first result. By default the arguments are the key."}
	}
	description := o.description
	if o.approval {
		description += " A person must approve each call: your turn ends while you wait, and you are told when to make the call again."
	}
	return tool{
		Name: o.name, Description: description, Schema: json.RawMessage(compact(schema)), needsTask: o.idempotent || o.approval,
		call: func(ctx context.Context, c *session, data []byte) (string, error) {
			args, err := o.parse(data, keyed)
			if err != nil {
				return "", malformed{err}
			}
			result, err := o.call(ctx, c, args, keyed)
			if err != nil {
				return "", err
			}
			return result.result()
		},
	}
}

func (o outside) call(ctx context.Context, c *session, args object, keyed bool) (outcome, error) {
	start := run.EffectStarted{Job: c.Job, Call: o.name + " " + compact(args), Approval: o.approval}
	if o.idempotent {
		var key any
		if keyed {
			key = args[keyArgument]
			delete(args, keyArgument)
		}
		if key == nil || key == "" {
			key = args
		}
		start.Key = effectKey(o.name, compact(key))
		return o.once(ctx, c, start, args)
	}
	if o.approval {
		if _, err := c.post(ctx, start); err != nil {
			return outcome{}, err
		}
		ctx = context.WithoutCancel(ctx) // The approval is spent, so the call is seen through.
	}
	dir, err := os.MkdirTemp(c.server.dir.Path, "call-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(dir)
	return o.act(ctx, c, args, dir)
}
