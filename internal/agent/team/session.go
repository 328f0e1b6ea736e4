package team

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/run"
)

const (
	errOver   run.Refusal = "this turn is over, so its tools no longer work: stop here"
	errParked run.Refusal = "the task now waits, and this turn is over: stop here, and you will be called again"
)

// A session is a caller that has been admitted.
type session struct {
	Caller
	server   *Server
	admitted context.Context
	requests sync.WaitGroup
	// gates keeps two runs of the gates out of one workspace.
	gates sync.Mutex

	mu sync.Mutex
	// carried is the mail that came with results, and that inbox has not shown.
	carried []run.MailSent
}

// call answers one call, logs it, and adds the caller's new mail.
func (c *session) call(ctx context.Context, name string, args []byte) (string, error) {
	if c.BeforeCall != nil {
		c.BeforeCall(ctx, string(args))
	}
	text, err := c.dispatch(ctx, name, args)
	if err != nil {
		text = err.Error()
	}
	_, logErr := c.record(ctx, run.ToolCalled{
		Job: c.Job, Task: c.Task, Refused: err != nil && !errors.Is(err, errParked),
		Tool: brief.Clip(name, 128), Arguments: brief.Clip(c.server.Mask(string(args)), maxLogged), Result: brief.Clip(c.server.Mask(text), maxLogged),
	})
	_, refused := errors.AsType[run.Refusal](err)
	switch {
	case logErr != nil:
		return "", fmt.Errorf("log the call of %.60q, which may have had its effect: %w", name, logErr)
	case errors.Is(err, errParked):
		// Any answer would let a script go on as if it had what it asked for.
		<-ctx.Done()
		return "", err
	case err != nil && !refused:
		return "", fmt.Errorf("call %.60q: %w", name, err)
	}
	if text, err = c.withMail(ctx, text); err == nil && refused {
		return "", run.Refusal(text)
	}
	return text, err
}

func (c *session) dispatch(ctx context.Context, name string, args []byte) (string, error) {
	t, err := c.find(ctx, name)
	if err != nil {
		return "", err
	}
	if len(args) > maxArguments {
		return "", refuse("the arguments are larger than the limit of %d KB: put long text in a file, and give its path", maxArguments>>10)
	}
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = []byte("{}")
	}
	if role.IsBuiltInTool(name) {
		args = []byte(c.server.Mask(string(args)))
	}
	text, err := t.call(ctx, c, args)
	if problem, ok := errors.AsType[malformed](err); ok {
		return "", refuse("%v\n\nCall it again with one JSON object.\n%s", problem, t.usage())
	}
	return text, err
}

// find returns the tool with that name. It connects only to the MCP server that
// the name points to, so one that is down delays no other tool.
func (c *session) find(ctx context.Context, name string) (tool, error) {
	var remotes []string
	for _, server := range c.remotes() {
		if member, ok := strings.CutPrefix(name, server+"."); ok {
			name = remoteName(server, member)
		}
		if strings.HasPrefix(name, remotePrefix(server)) {
			remotes = append(remotes, server)
		}
	}
	tools, down, err := c.offer(ctx, remotes)
	if err != nil {
		return tool{}, err
	}
	if i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], nil
	}
	if len(down) > 0 {
		return tool{}, run.Refusal(errors.Join(down...).Error())
	}
	if tools, err = c.tools(ctx); err != nil {
		return tool{}, err
	}
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return tool{}, refuse("you have no tool %.60q%s\n\n%s", name, document.Suggest(name, names), manual(tools))
}

// tools returns all that the caller may call. A person is told of any MCP server
// that is down, and the agent goes on without it.
func (c *session) tools(ctx context.Context) ([]tool, error) {
	tools, down, err := c.offer(ctx, c.remotes())
	for _, problem := range down {
		if err == nil && ctx.Err() == nil {
			_, err = c.record(ctx, run.Notice{Text: problem.Error()})
		}
	}
	return tools, err
}

// offer returns the caller's tools, with those of these MCP servers, and the
// reason for each server that is down.
func (c *session) offer(ctx context.Context, remotes []string) (tools []tool, down []error, err error) {
	var live, working bool
	if err := c.view(ctx, func(s *run.State) {
		if j := s.Jobs[c.Job]; j != nil && j.Stop != run.DiscardResult {
			_, working = j.Order.(run.AttemptStarted)
			live = true
		}
	}); err != nil {
		return nil, nil, err
	}
	if !live {
		return nil, nil, errOver
	}
	absent := map[string]bool{role.RunGates: c.RunGates == nil, role.QueryContext: c.Query == nil, role.Checkpoint: c.Checkpoint == nil}
	for _, t := range builtIn() {
		if slices.Contains(c.Tools, t.Name) && !absent[t.Name] {
			tools = append(tools, t)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.server.settings.Tools)) {
		if slices.Contains(c.Tools, name) {
			tools = append(tools, commandTool(name, c.server.settings.Tools[name]))
		}
	}
	for _, name := range remotes {
		served, err := c.server.remotes[name].tools(ctx, c.Tools)
		if tools = append(tools, served...); err != nil {
			down = append(down, err)
		}
	}
	return slices.DeleteFunc(tools, func(t tool) bool { return t.needsTask && !working }), down, nil
}

// remotes names the MCP servers of which the caller may use a tool.
func (c *session) remotes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.server.remotes)), func(server string) bool {
		return !slices.ContainsFunc(c.Tools, func(tool string) bool { return role.Grants([]string{server}, tool) })
	})
}

// view and record go on after the caller has gone: what it began must reach the log.
func (c *session) view(ctx context.Context, read func(*run.State)) error {
	return c.server.log.View(context.WithoutCancel(ctx), read)
}

func (c *session) record(ctx context.Context, in run.Input) (run.Decision, error) {
	return c.server.log.Post(context.WithoutCancel(ctx), in)
}

// post makes a request of the rules. It returns errParked if they answer by
// taking the task away from this turn.
func (c *session) post(ctx context.Context, in run.Input) (run.Decision, error) {
	decision, err := c.record(ctx, in)
	if errors.Is(err, run.ErrLate) {
		return decision, errOver
	}
	for _, e := range decision.Events {
		if e.Body == (run.JobStopping{Job: c.Job, Why: run.DiscardResult}) {
			return decision, errParked
		}
	}
	return decision, err
}

// emitted returns a decision's first event of one kind.
func emitted[B run.Body](d run.Decision) (body B, ok bool) {
	for _, e := range d.Events {
		if body, ok = e.Body.(B); ok {
			break
		}
	}
	return body, ok
}
