package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// beginFile in a job's journal says that its agent may have started. A job
// that finds it collects that turn instead of paying for another.
const beginFile = "begun.json"

func (j *job) begun() bool {
	_, err := os.Stat(j.journal.Path(beginFile))
	return err == nil
}

func (j *job) begin(ctx context.Context, s start) error {
	data, err := json.Marshal(s)
	if err == nil {
		err = j.take(ctx)
	}
	if err != nil {
		return err
	}
	err = store.WriteFile(j.journal.Path(beginFile), data)
	j.hired = err == nil
	return err
}

func (j *job) beginning() (s start, err error) {
	data, err := os.ReadFile(j.journal.Path(beginFile))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

// assignment is what sets one turn apart from the others.
type assignment struct {
	// task and number are SYMPHONY_TASK and SYMPHONY_ATTEMPT.
	task     string
	number   int
	brief    brief.Brief
	session  string
	policy   agent.Policy
	concerns func(path string) bool
	caller   team.Caller
}

// takeTurn has the job's agent work in a checkout.
func (j *job) takeTurn(ctx context.Context, c *checkout, a assignment) (run.Turn, error) {
	worker, err := j.Agents.Get(j.stop, j.Reservation.Agent)
	if err != nil {
		turn := run.Turn{Ending: run.Denied, Detail: j.here(err.Error())}
		if j.stop.Err() != nil {
			turn = run.Turn{Ending: run.Stopped, Usage: &run.Usage{}}
		}
		turn.Session = a.session
		return turn, j.journal.Save(turn)
	}
	files := j.log.Files()
	place := c.Place(j.env).With(
		"SYMPHONY_RUN="+string(j.log.ID), "SYMPHONY_TASK="+a.task, "SYMPHONY_ROLE="+j.Reservation.Role, "SYMPHONY_ATTEMPT="+strconv.Itoa(a.number))
	watch := j.refusals.Watch(place, "the "+j.Reservation.Role+" agent")
	a.caller.Job, a.caller.Task, a.caller.Place, a.caller.OutcomeDir = j.ID, j.Task, watch.Place, files.Effects()
	a.caller.Refusals, a.caller.Notices = j.refusals, func() string { return brief.SandboxRefusals(watch.TakeNew()) }
	a.caller.PrivilegedPlace = func() (proc.Place, func(), error) { return j.original(ctx) }
	a.caller.Query = func(ctx context.Context, text string) (string, []change.Symbol, error) {
		return j.query(ctx, c.tree.After, text)
	}
	a.caller.TokenFile = filepath.Join(j.Keys(), fmt.Sprintf("%.8x", sha256.Sum256([]byte(j.journal))))
	place, revoke, err := j.team.Register(a.caller)
	if err != nil {
		return run.Turn{}, err
	}
	defer revoke()

	request := agent.Request{
		Journal: j.journal, ConversationDir: string(j.journal), SharedEnv: j.Settings.Env, OnSecrets: j.Checker.RememberSecrets,
		Instructions: j.Checker.Mask(a.brief.Instructions), Prompt: j.Checker.Mask(a.brief.Prompt), FollowUp: j.Checker.Mask(a.brief.FollowUp), Session: a.session,
		Policy: a.policy, IsRelevant: a.concerns, TeamCommand: []string{j.self, "mcp"}, MailHook: []string{j.self, "mail-hook"},
		ReadMail: func(ctx context.Context) (string, error) { return team.FetchMail(ctx, place.Env) },
		Timeout:  time.Duration(j.Settings.Timeout), Transcript: io.MultiWriter(j.transcript, watch),
		OnUsage: func(usage run.Usage) { j.post(ctx, run.UsageReported{Job: j.ID, Usage: usage}) },
	}
	if _, attempts := j.Order.(run.AttemptStarted); attempts {
		request.ConversationDir = files.Memory(j.Task)
	}
	j.view(ctx, func(s *run.State) {
		for _, name := range s.Attachments {
			request.Images = append(request.Images, files.Attachment(name))
		}
	})
	request.Place = place.Reaching(proc.Reach{Read: append([]string{string(j.journal)}, request.Images...)})
	err = cmp.Or(os.MkdirAll(request.ConversationDir, 0o700), store.WriteFile(files.Prompt(j.ID), []byte(request.Brief())), j.log.Copy(files.Prompt(j.ID)).Update(ctx))
	for _, image := range request.Images {
		err = cmp.Or(err, j.log.Fetch(ctx, image))
	}
	if err != nil {
		return run.Turn{}, err
	}
	turn, err := worker.Run(j.stop, request)
	if err != nil {
		return turn, fmt.Errorf("agent %q: %w", j.Reservation.Agent, err)
	}
	if refused := watch.End(turn.Detail); turn.Detail != "" {
		turn.Detail = refusal.Explain(turn.Detail, refused)
	}
	return turn, nil
}

// masked returns a turn that is fit for the log.
func (j *job) masked(turn run.Turn) run.Turn {
	report := &turn.Report
	for _, text := range []*string{&turn.Output, &turn.Detail, &report.Summary, &report.Why} {
		*text = j.Checker.Mask(*text)
	}
	for _, list := range [][]string{report.Dependencies, report.Risks} {
		for i := range list {
			list[i] = j.Checker.Mask(list[i])
		}
	}
	return turn
}
