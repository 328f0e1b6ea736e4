package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/proc"
)

// tool is something that the model may call. Its error is advice for the model,
// unless [fatal] says otherwise.
type tool struct {
	model.Tool
	run func(ctx context.Context, args json.RawMessage) (string, error)
}

// ownTool describes a function to the model: by the file prompts/tools/NAME.md,
// and by the fields of its argument.
func ownTool[Args any](name string, run func(context.Context, Args) (string, error)) tool {
	schema, err := jsonschema.For[Args](nil)
	data, marshalErr := json.Marshal(schema)
	if err := cmp.Or(err, marshalErr); err != nil {
		panic(err)
	}
	return tool{
		model.Tool{Name: name, Description: prompt("tools/" + name), Schema: data},
		func(ctx context.Context, given json.RawMessage) (string, error) {
			var args Args
			if _, err := document.Read("arguments", given, &args); err != nil {
				return "", err
			}
			return run(ctx, args)
		},
	}
}

// toolbox has the tools of one turn.
type toolbox struct {
	// offer has a fixed order, which the providers' caches depend on.
	offer  []model.Tool
	byName map[string]tool

	root *os.Root
	team *team
}

// open gathers the tools that req allows. Call close even if it fails.
func (b *toolbox) open(ctx context.Context, req agent.Request, commands proc.Place) (err error) {
	if b.root, err = os.OpenRoot(req.Place.Dir); err != nil {
		return fmt.Errorf("open the workspace: %w", err)
	}
	w := workspace{root: b.root, place: commands, writable: req.Policy.Paths}
	b.byName = map[string]tool{}
	taken := map[string]bool{}
	for _, own := range []struct {
		allowed bool
		tool
	}{
		{req.Policy.Read, ownTool("read_file", w.readFile)},
		{req.Policy.Read, ownTool("search", w.search)},
		{req.Policy.Write, ownTool("edit_file", w.editFile)},
		{req.Policy.Write, ownTool("write_file", w.writeFile)},
		{req.Policy.Shell, ownTool("shell", w.shell)},
	} {
		if taken[own.Name] = true; own.allowed {
			b.add(own.tool)
		}
	}
	if len(req.TeamCommand) == 0 {
		return nil
	}

	if b.team, err = joinTeam(ctx, req.Place, req.TeamCommand); err != nil {
		return fmt.Errorf("start the team's tools: %w", err)
	}
	for _, t := range b.team.tools {
		t.Name = freeName(t.Name, taken)
		taken[t.Name] = true
		b.add(t)
	}
	return nil
}

func (b *toolbox) add(t tool) {
	b.offer, b.byName[t.Name] = append(b.offer, t.Tool), t
}

func (b *toolbox) close() {
	if b.team != nil {
		b.team.close()
	}
	if b.root != nil {
		b.root.Close()
	}
}

// call returns an error only if the turn cannot go on. The call then has no result.
func (b *toolbox) call(ctx context.Context, call model.Call) (model.Result, error) {
	text, err := b.run(ctx, call)
	switch {
	case err == nil:
		return model.Result{CallID: call.ID, Text: cmp.Or(strings.TrimRight(text, " \t\r\n"), "(no output)")}, nil
	case ctx.Err() != nil, fatal(err):
		return model.Result{}, fmt.Errorf("call the tool %q: %w", call.Tool, err)
	default:
		return model.Result{CallID: call.ID, Text: clip(err.Error(), maxTeamResult), Failed: true}, nil
	}
}

func (b *toolbox) run(ctx context.Context, call model.Call) (string, error) {
	t, offered := b.byName[call.Tool]
	if !offered {
		return "", fmt.Errorf("you have no tool %.80q%s", call.Tool, document.SuggestOrList(call.Tool, slices.Sorted(maps.Keys(b.byName))))
	}
	args := json.RawMessage(cmp.Or(strings.TrimSpace(call.Args), "{}"))
	if err := json.Unmarshal(args, new(map[string]json.RawMessage)); err != nil {
		return "", fmt.Errorf("the arguments are not one JSON object (%w); call again with arguments that match %s", err, t.Schema)
	}
	return t.run(ctx, args)
}

// fatal reports an error that no change to a call would avoid.
func fatal(err error) bool {
	_, ends := errors.AsType[ending](err)
	return ends || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EIO)
}
