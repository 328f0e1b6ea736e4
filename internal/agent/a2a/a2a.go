// Package a2a makes an agent of a remote one that speaks A2A over JSON-RPC. It
// is sent the brief and the task's files, and answers in text or with a patch.
package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/httpclient"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// patience is for calls that need no work of the agent: its card, and cancelling.
const patience = 15 * time.Second

type remote struct {
	cfg  config.Agent
	http *http.Client
}

// New returns the agent at cfg.A2A. It fills in cfg.Headers from environ.
func New(cfg config.Agent, environ []string) (agent.Agent, error) {
	client, err := httpclient.WithHeaders(cfg.Headers, environ)
	client.Transport = strict{client.Transport}
	return remote{cfg, client}, err
}

func (r remote) connect(ctx context.Context) (*a2aclient.Client, *a2a.AgentCard, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	card, err := agentcard.NewResolver(r.http).Resolve(ctx, r.cfg.A2A)
	if err != nil {
		return nil, nil, err
	}
	// The brief and the headers go only where the user has said.
	home, _ := url.Parse(r.cfg.A2A) // The settings are checked.
	var elsewhere string
	for _, offer := range card.SupportedInterfaces {
		if offer == nil || offer.ProtocolBinding != a2a.TransportProtocolJSONRPC || !strings.HasPrefix(string(offer.ProtocolVersion), "1.") {
			continue
		}
		if at, err := url.Parse(offer.URL); err != nil || at.Scheme != home.Scheme || !strings.EqualFold(at.Host, home.Host) {
			elsewhere = offer.URL
			continue
		}
		card.SupportedInterfaces = []*a2a.AgentInterface{offer}
		client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(r.http))
		return client, card, err
	}
	if elsewhere != "" {
		return nil, nil, fmt.Errorf("its card points to another host, %.200q", elsewhere)
	}
	return nil, nil, errors.New("its card offers no JSON-RPC interface of A2A 1.x")
}

func (r remote) Probe(ctx context.Context, _ proc.Place) (string, error) {
	_, card, err := r.connect(ctx)
	if err != nil {
		return "", fmt.Errorf(`%w: start that agent, or correct its "a2a" and "headers" in %s`, err, config.FileName)
	}
	return fmt.Sprintf("the remote A2A agent %.60q, unmetered unless it reports its usage", card.Name), nil
}

func (r remote) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	message, err := compose(ctx, req)
	if err != nil && ctx.Err() == nil {
		return run.Turn{}, err
	}
	req.Transcript = cmp.Or(req.Transcript, io.Discard)
	c := &call{remote: r, req: req}
	turn := c.conclude(ctx, c.make(ctx, message))
	turn.Session, turn.Detail = c.session(), agent.Tail(turn.Detail, agent.MaxDetail)
	if c.task != nil {
		turn.Report, turn.Usage = r.reportOf(c.task)
	}
	return turn, req.Journal.Save(turn)
}

// reportOf reads a task's metadata. That is the agent's own affair, so what is not in a report's form is no error.
func (r remote) reportOf(task *a2a.Task) (run.Report, *run.Usage) {
	metadata, _ := json.Marshal(task.Metadata)
	report, usage, _ := agent.ParseReport(metadata, r.cfg.Price)
	return report, usage
}

// conclude acts on how the call ended.
func (c *call) conclude(ctx context.Context, err error) run.Turn {
	if err != nil {
		c.abandon(c.session())
		return run.Turn{Ending: endingOf(ctx, err), Detail: err.Error()}
	}
	status := c.task.Status
	said := textOf(status.Message)
	switch status.State {
	case a2a.TaskStateCompleted:
		output, patch := readAnswer(c.task)
		turn := run.Turn{Ending: run.Finished, Output: agent.Tail(output, agent.MaxOutput)}
		if patch != "" && c.req.Policy.Write {
			if err := apply(ctx, c.req.Place, patch); err != nil {
				turn.Ending, turn.Detail = run.Errored, err.Error()
			}
		}
		return turn
	case a2a.TaskStateInputRequired:
		// Asking parks the task, which stops this turn. The next one brings the answer.
		question, _ := json.Marshal(map[string]string{"question": agent.Tail(said, agent.MaxDetail)})
		_, err := team.Call(ctx, c.req.Place.Env, role.Ask, question)
		if ctx.Err() != nil {
			return run.Turn{Ending: run.Stopped}
		}
		return run.Turn{Ending: run.Errored, Detail: fmt.Sprintf("the agent asked a question, and nobody can be asked (%v): %s", err, said)}
	case a2a.TaskStateAuthRequired:
		return run.Turn{Ending: run.Denied, Detail: "the agent needs to be signed in: " + said}
	default:
		return run.Turn{Ending: run.Errored, Detail: fmt.Sprintf("the agent's task ended as %s: %s", status.State, said)}
	}
}

// Recover collects the answer of an agent that has finished meanwhile. Otherwise it cancels what the agent still does.
func (r remote) Recover(journal agent.Journal) run.Turn {
	turn, ended := journal.Load()
	if ended {
		return turn
	}
	task := r.completed(turn.Session)
	if task == nil {
		r.abandon(turn.Session)
		return turn
	}
	output, patch := readAnswer(task)
	turn = run.Turn{Ending: run.Finished, Output: agent.Tail(output, agent.MaxOutput), Session: turn.Session, Patch: patch}
	turn.Report, turn.Usage = r.reportOf(task)
	return turn
}

// completed returns a session's task, or nil unless the agent says that it has completed it.
func (r remote) completed(session string) *a2a.Task {
	id := parseSession(session).TaskID
	if id == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client, _, err := r.connect(ctx)
	if err != nil {
		return nil
	}
	task, err := client.GetTask(ctx, &a2a.GetTaskRequest{ID: id})
	if err != nil || !wellFormed(task) || task.Status.State != a2a.TaskStateCompleted {
		return nil
	}
	return task
}

func (r remote) abandon(session string) {
	task := parseSession(session).TaskID
	if task == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if client, _, err := r.connect(ctx); err == nil {
		_, _ = client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: task}) // It may have ended, or be out of reach.
	}
}
