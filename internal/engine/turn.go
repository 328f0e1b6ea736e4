package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/brief"
	"github.com/symphony/symphony/internal/agent/team"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/engine/checkout"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/workspace"
)

// startRecord is a file in a job's journal. If it exists, the job's agent may have started, so the
// job collects that turn instead of paying for another.
const startRecord = "begun.json"

func (j *job) hasStartRecord() bool {
	_, err := os.Stat(j.journal.Path(startRecord))
	return err == nil
}

// recordStart must be called just before the job's agent starts.
func (j *job) recordStart(ctx context.Context, s startingPoint) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := j.take(ctx); err != nil {
		return err
	}
	err = store.WriteFile(j.journal.Path(startRecord), data)
	j.agentStarted = err == nil
	return err
}

func (j *job) readStartRecord() (s startingPoint, err error) {
	data, err := os.ReadFile(j.journal.Path(startRecord))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

// turnSpec holds what differs between the turns of agents. A turn is one run of an agent, from its
// brief to its final answer.
type turnSpec struct {
	// task and number are the values of SYMPHONY_TASK and SYMPHONY_ATTEMPT.
	task   string
	number int
	brief  brief.Brief
	// directions is how many of the run's directions the brief has.
	directions int
	policy     agent.Policy
	// session is the conversation to continue, if any. conversationDir is where the agent keeps conversations.
	session, conversationDir string
	hasNews                  bool // See [agent.Request].
	// isRelevant, if set, reports whether a file matters to the task.
	isRelevant func(path string) bool
	// caller holds the agent's tools. takeTurn fills in the fields that all turns share.
	caller team.Caller
}

// takeTurn runs the job's agent in a checkout. If the agent fails, the turn says so. An error means
// that Symphony could not run the agent.
func (j *job) takeTurn(ctx context.Context, c *checkout.Checkout, spec turnSpec) (run.Turn, error) {
	loaded, err := j.Agents.Get(j.stop, j.Reservation.Agent)
	if err != nil {
		turn := run.Turn{Ending: run.Denied, Detail: j.withMachine(err.Error())}
		if j.stop.Err() != nil {
			turn = run.Turn{Ending: run.Stopped, Cost: &run.Cost{}}
		} else if errors.Is(err, agent.ErrAway) {
			turn.Ending = run.Away
		}
		turn.Session = spec.session
		return turn, j.journal.Save(turn)
	}
	place := c.CommandPlace().With(
		"SYMPHONY_RUN="+string(j.log.ID), "SYMPHONY_TASK="+spec.task, "SYMPHONY_ROLE="+j.Reservation.Role, "SYMPHONY_ATTEMPT="+strconv.Itoa(spec.number))
	watch := j.checkouts.Refusals.Watch(place, "the "+j.Reservation.Role+" agent")
	place, revoke, err := j.team.Register(j.completeCaller(spec.caller, c.Tree.After, watch))
	if err != nil {
		return run.Turn{}, err
	}
	defer revoke()

	request := j.newRequest(spec, place, io.MultiWriter(j.transcript, watch))
	if err := cmp.Or(j.writeRequestFiles(ctx, request), j.addLongTexts(&request, spec.brief.LongTexts)); err != nil {
		return run.Turn{}, err
	}
	wait := &providerWait{job: j}
	defer wait.set("")
	request.OnProviderWait = wait.set
	turn, err := loaded.Run(j.stop, request)
	if err != nil {
		return turn, fmt.Errorf("agent %q: %w", j.Reservation.Agent, err)
	}
	refused := watch.End(turn.Detail)
	if turn.Ending == run.Away && j.sandboxMayBlockProvider(turn, refused) {
		turn.Ending = run.Denied
	}
	if turn.Detail != "" {
		turn.Detail = refusal.Explain(turn.Detail, refused)
	}
	return turn, nil
}

// sandboxMayBlockProvider reports whether the sandbox may be what kept a turn from its provider. No wait would
// mend that. The sandbox allows the provider of a known agent, but it cannot know that of any other program.
func (j *job) sandboxMayBlockProvider(turn run.Turn, refused []run.SandboxRefusal) bool {
	settings := j.Settings.Agents[j.Reservation.Agent]
	unknownProgram, answered := len(settings.ACP) > 0 || settings.Command != "", turn.Cost != nil && turn.Cost.Tokens > 0
	return unknownProgram && !answered && slices.ContainsFunc(run.Foreground(refused), func(r run.SandboxRefusal) bool { return r.Access == "network" })
}

// completeCaller adds to a caller what the team's tools need in every turn. commit holds the files
// that the agent was given.
func (j *job) completeCaller(caller team.Caller, commit change.Commit, watch *refusal.Watch) team.Caller {
	caller.Job, caller.Task, caller.Place = j.ID, j.Task, watch.Place
	caller.OutcomeDir = j.log.Files().Effects()
	caller.TokenFile = filepath.Join(j.Home, "keys", fmt.Sprintf("%.8x", sha256.Sum256([]byte(j.journal))))
	caller.Refusals = j.checkouts.Refusals
	caller.Notices = func() string { return brief.SandboxRefusals(watch.TakeNew()) }
	caller.PrivilegedPlace = func() (place proc.Place, release func(), err error) {
		err = j.guard(func() (err error) {
			place, release, err = j.checkOutBase()
			return err
		})
		return place, release, err
	}
	caller.Query = func(ctx context.Context, text string) (answer string, symbols []change.Symbol, err error) {
		err = j.guard(func() (err error) {
			answer, symbols, err = j.queryContext(ctx, commit, text)
			return err
		})
		return answer, symbols, err
	}
	return caller
}

// checkOutBase prepares the run's base, for tools that are given a secret or run outside the sandbox.
// The base holds nothing that the run's agents wrote.
func (j *job) checkOutBase() (_ proc.Place, release func(), err error) {
	var base change.Commit
	j.view(func(s *run.State) { base = s.Base })
	c, err := j.checkOut(workspace.ForSecrets, checkout.At(base))
	if err != nil {
		return proc.Place{}, nil, err
	}
	return c.CommandPlace(), c.Release, nil
}

func (j *job) newRequest(spec turnSpec, place proc.Place, transcript io.Writer) agent.Request {
	var images []string
	j.view(func(s *run.State) {
		for _, name := range s.Attachments {
			images = append(images, j.log.Files().Attachment(name))
		}
	})
	return agent.Request{
		Place:           place.Reaching(proc.Reach{Read: append([]string{string(j.journal)}, images...)}),
		Journal:         j.journal,
		ConversationDir: spec.conversationDir,
		Session:         spec.session,
		HasNews:         spec.hasNews,
		Instructions:    j.Checker.Mask(spec.brief.Instructions),
		Prompt:          j.Checker.Mask(spec.brief.Prompt),
		FollowUp:        j.Checker.Mask(spec.brief.FollowUp),
		Images:          images,
		Policy:          spec.policy,
		IsRelevant:      spec.isRelevant,
		SharedEnv:       j.Settings.Env,
		Timeout:         time.Duration(j.Settings.Timeout),
		Transcript:      transcript,
		TeamCommand:     []string{j.program, "mcp"},
		MailHook:        []string{j.program, "mail-hook"},
		ReadMail:        func(ctx context.Context) (string, error) { return team.FetchMail(ctx, place.Env) },
		NewDirections:   func() string { return j.directionsSince(spec.directions) },
		OnSecrets:       j.Checker.RememberSecrets,
		OnCost:          func(cost run.Cost) { j.post(run.UsageReported{Job: j.ID, Cost: cost}) },
	}
}

// directionsSince returns the whole record of directions if it has more than count of them, and "" otherwise.
func (j *job) directionsSince(count int) (record string) {
	j.view(func(s *run.State) {
		if len(s.Directions) > count {
			record = brief.Directions(s, j.Task)
		}
	})
	return j.Checker.Mask(record)
}

// writeRequestFiles puts the files that a request names on this machine, and saves its brief for `symphony context`.
func (j *job) writeRequestFiles(ctx context.Context, request agent.Request) error {
	prompt := j.log.Files().Prompt(j.ID)
	err := cmp.Or(os.MkdirAll(request.ConversationDir, 0o700), store.WriteFile(prompt, []byte(request.Brief())), j.log.Copy(prompt).Update(ctx))
	for _, image := range request.Images {
		err = cmp.Or(err, j.log.Fetch(ctx, image))
	}
	return err
}

// addLongTexts writes the files that hold what the brief had to cut, and lets the agent read them. The files are
// outside the workspace, so they cannot land in a commit.
func (j *job) addLongTexts(request *agent.Request, texts []brief.LongText) error {
	if len(texts) == 0 {
		return nil
	}
	for _, text := range texts {
		for path, content := range text.Files(j.Checker.Mask) {
			if err := store.WriteFile(path, []byte(content)); err != nil {
				return err
			}
		}
		request.LongTexts = append(request.LongTexts, text.Path)
	}
	request.Policy.LongTextDir = j.log.Files().LongTexts()
	request.Place = request.Place.Reaching(proc.Reach{Read: []string{request.Policy.LongTextDir}})
	return nil
}

// maskTurn masks the secrets in everything that the agent said, so that the turn can go into the log.
func (j *job) maskTurn(turn run.Turn) run.Turn {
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
