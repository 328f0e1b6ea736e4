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
	errTurnOver run.Refusal = "this turn is over, so its tools no longer work: stop here"
	errParked   run.Refusal = "the task now waits, and this turn is over: stop here, and you will be called again"
)

// A session is the server's state for one registered [Caller].
type session struct {
	Caller
	server   *Server
	ctx      context.Context
	requests sync.WaitGroup
	// gates makes the calls of run_gates take turns, so that one agent uses one workspace for gates.
	gates sync.Mutex

	mu sync.Mutex
	// inboxMail is the mail that has been delivered, but that the inbox tool has not shown yet.
	inboxMail []run.MailSent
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
		// Never answer a parked call. Any answer would let a script go on as if it had got what it asked for.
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
	if problem, ok := errors.AsType[badArguments](err); ok {
		return "", refuse("%v\n\nCall it again with one JSON object.\n%s", problem, t.usage())
	}
	return text, err
}

// find returns the tool with that name. It connects only to the MCP server that the name points to, so a
// server that is down delays no other tool.
func (c *session) find(ctx context.Context, name string) (tool, error) {
	var servers []string
	for _, server := range c.mcpServerNames() {
		if member, ok := strings.CutPrefix(name, server+"."); ok {
			name = role.MCPToolName(server, member)
		}
		if strings.HasPrefix(name, role.MCPToolPrefix(server)) {
			servers = append(servers, server)
		}
	}
	tools, down, err := c.availableTools(ctx, servers)
	if err != nil {
		return tool{}, err
	}
	if i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], nil
	}
	if len(down) > 0 {
		return tool{}, run.Refusal(errors.Join(slices.Collect(maps.Values(down))...).Error())
	}
	if tools, err = c.tools(ctx); err != nil {
		return tool{}, err
	}
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return tool{}, refuse("you have no tool %.60q%s\n\n%s", name, document.Suggest(name, names), describeTools(tools))
}

// tools returns all tools that the caller may call. If an MCP server is down, a notice in the log tells the
// user, and the agent goes on without that server.
func (c *session) tools(ctx context.Context) ([]tool, error) {
	servers := c.mcpServerNames()
	tools, down, err := c.availableTools(ctx, servers)
	for _, name := range servers {
		if err == nil && ctx.Err() == nil {
			err = c.noticeServer(ctx, name, down[name])
		}
	}
	return tools, err
}

// noticeServer keeps a notice about an MCP server for as long as the server has a problem.
func (c *session) noticeServer(ctx context.Context, name string, problem error) error {
	notices := run.SetNotices{About: run.NoticeTopic("MCP server " + name)}
	if problem != nil {
		notices.Texts = []string{problem.Error()}
	}
	_, err := c.record(ctx, notices)
	return err
}

// availableTools returns the caller's built-in tools, its command tools, and its tools from these MCP
// servers. down has an error for each server that cannot be used.
func (c *session) availableTools(ctx context.Context, servers []string) (tools []tool, down map[string]error, err error) {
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
		return nil, nil, errTurnOver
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
	down = map[string]error{}
	for _, name := range servers {
		served, err := c.server.mcpServers[name].tools(ctx, c.Tools)
		if tools = append(tools, served...); err != nil {
			down[name] = err
		}
	}
	return slices.DeleteFunc(tools, func(t tool) bool { return t.needsTask && !working }), down, nil
}

// mcpServerNames returns the MCP servers from which the caller may use at least one tool.
func (c *session) mcpServerNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.server.mcpServers)), func(server string) bool {
		return !slices.ContainsFunc(c.Tools, func(tool string) bool { return role.Grants([]string{server}, tool) })
	})
}

// view reads the run's state. Like record, it ignores the cancellation of ctx: what a caller began must
// reach the log even if the caller disconnects.
func (c *session) view(ctx context.Context, read func(*run.State)) error {
	return c.server.log.View(context.WithoutCancel(ctx), read)
}

// record sends an input to the rules, even if ctx has ended. Tools use post, which also handles parking.
func (c *session) record(ctx context.Context, in run.Input) (run.Decision, error) {
	return c.server.log.Post(context.WithoutCancel(ctx), in)
}

// post sends an input to the rules. It returns errParked if they respond by stopping this turn so that the
// task can wait, and errTurnOver if the turn had already ended.
func (c *session) post(ctx context.Context, in run.Input) (run.Decision, error) {
	decision, err := c.record(ctx, in)
	if errors.Is(err, run.ErrLate) {
		return decision, errTurnOver
	}
	for _, e := range decision.Events {
		if e.Body == (run.JobStopping{Job: c.Job, Why: run.DiscardResult}) {
			return decision, errParked
		}
	}
	return decision, err
}

// firstEvent returns the first event of type B in a decision.
func firstEvent[B run.Body](d run.Decision) (body B, ok bool) {
	for _, e := range d.Events {
		if body, ok = e.Body.(B); ok {
			break
		}
	}
	return body, ok
}
