// Package a2a implements [agent.Agent] for a remote agent that speaks the A2A protocol over JSON-RPC. The
// remote agent cannot see the workspace. It is sent the brief and the task's files, and answers with text or
// with a patch, which this package applies.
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
	"os"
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
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/run"
)

// controlTimeout limits the calls that the agent can answer at once, such as fetching its card or cancelling
// a task.
const controlTimeout = 15 * time.Second

// messageFile is the file in the journal that holds the text sent to the agent.
const messageFile = "message"

type remote struct {
	cfg  config.Agent
	http *http.Client
}

// New returns the agent at cfg.A2A. It fills in cfg.Headers from environ.
func New(cfg config.Agent, environ []string) (agent.Agent, error) {
	client, err := httpclient.WithHeaders(cfg.Headers, environ)
	client.Transport = limitingTransport{client.Transport}
	return remote{cfg, client}, err
}

// connect fetches the agent's card, and returns a client for its JSON-RPC interface.
func (r remote) connect(ctx context.Context) (*a2aclient.Client, *a2a.AgentCard, error) {
	ctx, cancel := awake.WithTimeout(ctx, controlTimeout)
	defer cancel()
	card, err := agentcard.NewResolver(r.http).Resolve(ctx, r.cfg.A2A)
	if err != nil {
		return nil, nil, err
	}
	// Accept only an interface on the configured host, so that the brief and the headers go nowhere else.
	home, _ := url.Parse(r.cfg.A2A) // The URL was validated with the settings.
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
		if ending := failedTurn(ctx, err).Ending; ending == run.Away || ending == run.RateLimited {
			err = fmt.Errorf("%w: %w", agent.ErrAway, err)
		}
		return "", fmt.Errorf(`%w: start that agent, or correct its "a2a" and "headers" in %s`, err, config.FileName)
	}
	return fmt.Sprintf("the remote A2A agent %.60q, whose cost is estimated unless it reports its usage", card.Name), nil
}

func (r remote) Run(ctx context.Context, req agent.Request) (run.Turn, error) {
	// A task that an outage cut off would go on without the news, so a new task replaces it.
	if earlier := parseSession(req.Session); earlier.billed != nil && req.HasNews {
		r.cancelTask(earlier.taskID)
		req.Session = session{contextID: earlier.contextID}.String()
	}
	message, err := composeMessage(ctx, req)
	if err != nil && ctx.Err() == nil {
		return run.Turn{}, err
	}
	if err == nil {
		if err := os.WriteFile(req.Journal.Path(messageFile), sentText(message), 0o600); err != nil {
			return run.Turn{}, err
		}
	}
	req.Transcript = cmp.Or(req.Transcript, io.Discard)
	c := &call{remote: r, req: req}
	err = c.exchange(ctx, message)
	turn, next := c.finishTurn(ctx, err), c.session()
	if c.task != nil {
		report, total := r.reportOf(c.task, req.Journal)
		turn.Report, turn.Cost = report, next.unbilled(total)
		// A task that still asks its question has not received this turn's answer.
		if err != nil && turn.Ending.ByProvider() && c.task.Status.State != a2a.TaskStateInputRequired {
			next.billed = new(cmp.Or(next.billed, &run.Cost{}).Plus(*cmp.Or(turn.Cost, &run.Cost{})))
		} else {
			next.billed = nil
		}
	}
	turn.Session, turn.Detail = next.String(), agent.Tail(turn.Detail, agent.MaxDetail)
	return turn, req.Journal.Save(turn)
}

// reportOf parses a task's metadata as a report. The agent may put anything there, so malformed metadata is
// not an error. If the agent has worked but reports no usage, the cost is an estimate.
func (r remote) reportOf(task *a2a.Task, journal agent.Journal) (run.Report, *run.Cost) {
	metadata, _ := json.Marshal(task.Metadata)
	report, cost, _ := agent.ParseReport(metadata, r.cfg.Price)
	if cost == nil && showsWork(task) {
		output, patch := readAnswer(task)
		received := len(output)
		if !strings.Contains(output, patch) { // A patch in a code block is part of the text.
			received += len(patch)
		}
		cost = new(agent.EstimateCost(r.cfg.Price, journal.Size(messageFile), received))
	}
	return report, cost
}

// showsWork reports whether the agent has finished a task, or has said more about it than that it is
// waiting or refused.
func showsWork(task *a2a.Task) bool {
	state := task.Status.State
	notStarted := state == a2a.TaskStateSubmitted || state == a2a.TaskStateRejected || state == a2a.TaskStateAuthRequired
	return state == a2a.TaskStateCompleted || len(task.Artifacts) > 0 || !notStarted && textOf(task.Status.Message) != ""
}

// finishTurn converts the end of the exchange to a turn. It applies the agent's patch, passes its question
// on to a person, or cancels its task after an error. After an outage the task goes on, for the next turn.
func (c *call) finishTurn(ctx context.Context, err error) run.Turn {
	if err != nil {
		turn := failedTurn(ctx, err)
		if !turn.Ending.ByProvider() {
			c.cancelTask(c.session().taskID)
		}
		return turn
	}
	status := c.task.Status
	said := textOf(status.Message)
	switch status.State {
	case a2a.TaskStateCompleted:
		output, patch := readAnswer(c.task)
		turn := run.Turn{Ending: run.Finished, Output: agent.Tail(output, agent.MaxOutput)}
		if patch != "" && c.req.Policy.DeliversFiles() {
			if err := applyPatch(ctx, c.req.Place, patch); err != nil {
				turn.Ending, turn.Detail = run.Errored, err.Error()
			}
		}
		return turn
	case a2a.TaskStateInputRequired:
		// The ask tool parks Symphony's task, which stops this turn. The next turn brings the answer.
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

// Recover collects the answer if the agent finished while Symphony was down. Otherwise it cancels the
// agent's task.
func (r remote) Recover(journal agent.Journal) run.Turn {
	turn, ended := journal.Load()
	if ended {
		return turn
	}
	saved := parseSession(turn.Session)
	task := r.completedTask(saved.taskID)
	if task == nil {
		r.cancelTask(saved.taskID)
		return turn
	}
	output, patch := readAnswer(task)
	turn = run.Turn{Ending: run.Finished, Output: agent.Tail(output, agent.MaxOutput), Patch: patch}
	report, total := r.reportOf(task, journal)
	turn.Report, turn.Cost, turn.Session = report, saved.unbilled(total), session{saved.contextID, saved.taskID, nil}.String()
	return turn
}

// completedTask returns an A2A task if the agent reports it as completed, and otherwise nil.
func (r remote) completedTask(id a2a.TaskID) *a2a.Task {
	if id == "" {
		return nil
	}
	ctx, cancel := awake.WithTimeout(context.Background(), controlTimeout)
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

// cancelTask asks the agent to cancel a task, unless its id is empty.
func (r remote) cancelTask(task a2a.TaskID) {
	if task == "" {
		return
	}
	ctx, cancel := awake.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	if client, _, err := r.connect(ctx); err == nil {
		_, _ = client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: task}) // The task may have ended, or the agent may be unreachable.
	}
}
