package acp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/agent/credentials"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/run"
)

const (
	// startupLimit is the time that a program has from its start until its session is open.
	startupLimit   = 90 * time.Second
	defaultSilence = 10 * time.Minute
	// maxStartDelay is the longest that one program's start delays the next. Programs that start together
	// would refresh the same login together, which can sign the user out.
	maxStartDelay = 3 * time.Second
	// cancelWait is how long a cancelled prompt has to report its usage.
	cancelWait = 2 * time.Second
	stderrFile = "stderr"
)

// runProgram starts the program, calls converse under the turn's deadlines, and then stops the program and
// its child processes.
func (p *program) runProgram(ctx context.Context, req agent.Request, converse func(*conversation, context.Context) outcome) (_ run.Turn, err error) {
	rec := newRecord(req, p.pricing())
	letNextStart, err := lockFile(ctx, filepath.Join(p.home, "agents", p.use+".lock"))
	if ctx.Err() != nil && err != nil {
		return rec.end(outcome{ending: run.Stopped})
	}
	if err != nil {
		return run.Turn{}, err
	}
	defer letNextStart()

	place, release, err := req.Journal.TrackProcesses(req.Place)
	if err != nil {
		return run.Turn{}, err
	}
	defer release()
	req.Place = place
	grant, err := credentials.Open(p.cfg, p.environ, req)
	if err != nil {
		return rec.end(outcome{ending: run.Denied, detail: err.Error()})
	}
	defer func() { err = errors.Join(err, grant.Close()) }()
	grant.Watch(rec.onCall)
	c, command, err := p.prepare(req, grant, rec)
	if err != nil {
		return rec.end(outcome{ending: run.Denied, detail: err.Error()})
	}
	var beforeAnswer answerHook
	if p.hasSessionAPI {
		if c.sessionAPI, err = openSessionAPI(); err != nil {
			return run.Turn{}, err
		}
		defer c.sessionAPI.close()
		beforeAnswer = c.sessionAPI.answerPermission
		if command, err = c.sessionAPI.bridged(command); err != nil {
			return run.Turn{}, err
		}
	}
	stderr, err := os.Create(req.Journal.Path(stderrFile))
	if err != nil {
		return run.Turn{}, err
	}
	defer stderr.Close()
	command.Stderr = stderr
	c.client, err = connect(ctx, command, rec, beforeAnswer)
	if errors.Is(err, proc.ErrNotFound) {
		return rec.end(outcome{ending: run.Denied, detail: err.Error() + ": install it, or correct the agent's `acp`. " + agent.CannotRunAdvice})
	}
	if err != nil {
		return run.Turn{}, err
	}
	defer awake.AfterFunc(maxStartDelay, letNextStart).Stop()
	c.onOpen = letNextStart

	v := c.explainDeath(p.watch(ctx, c, converse))
	if v.mayHideOutage(rec.activity(c.classifier).answered) {
		if err := grant.Unreachable(ctx, v.ending == run.Denied); err != nil {
			rec.note(v.detail)
			v = outcome{ending: run.Away, detail: err.Error()}
		}
	}
	turn, err := rec.end(v) // Save the turn first, in case Symphony dies while the processes are being stopped.
	_, closeErr := c.client.close()
	return turn, errors.Join(err, closeErr)
}

// explainDeath adds the program's last words to the outcome, if the program died or never opened a session.
func (c *conversation) explainDeath(v outcome) outcome {
	starting := !c.record.hasSession()
	if v.ending != run.Crashed && (v.ending != run.TimedOut || !starting) {
		return v
	}
	// The program's standard error is complete only once its processes have ended.
	exit, _ := c.client.close()
	if !exit.Stopped {
		v.detail += " (" + exit.String() + ")"
	}
	lastWords := c.req.Journal.Tail(stderrFile, agent.MaxDetail/2)
	v.detail += "\n" + lastWords
	// Once a session is open, the words may be those of the agent's commands.
	if starting && saysNetwork.MatchString(lastWords) {
		v.ending = run.Away
	}
	return v
}

// prepare returns the conversation and the command that starts the program. Its error describes a problem
// that the user must fix.
func (p *program) prepare(req agent.Request, grant *credentials.Grant, rec *turnRecord) (_ *conversation, _ proc.Command, err error) {
	c := &conversation{
		req: req, record: rec, team: teamServerOf(req), classifier: classifier{p.profile, zoneOf(grant.Place.Env)},
		sessionCanMove: p.sessionCanMove, payer: grant.Payer, unreachable: grant.Unreachable,
	}
	place := grant.Place
	if p.adapter != nil {
		place = place.Reaching(proc.Reach{Read: credentials.InstallationPaths(p.server)})
	}
	c.launch, err = p.launch(setup{cfg: p.cfg, binary: p.binary, place: place, policy: req.Policy, team: c.team, hook: req.MailHook})
	if c.launch.readOnly {
		place = place.ReadOnly()
	}
	return c, proc.Command{Place: place.With(c.launch.env...), Args: append([]string{p.server}, c.launch.args...)}, err
}

// zoneOf returns the time zone of a program with this environment, or nil if its TZ names no known zone.
func zoneOf(env []string) *time.Location {
	name, ok := proc.LookupEnv("TZ", env)
	if !ok {
		return time.Local
	}
	zone, _ := time.LoadLocation(strings.TrimPrefix(name, ":")) // It is nil after an error.
	return zone
}

// teamServerOf describes the team's MCP server to the program. It returns nil if the request has none.
func teamServerOf(req agent.Request) *sdk.McpServerStdio {
	if len(req.TeamCommand) == 0 {
		return nil
	}
	path, _ := proc.LookPath(req.TeamCommand[0], req.Place.Env)
	team := &sdk.McpServerStdio{Name: teamServer, Command: cmp.Or(path, req.TeamCommand[0]), Args: req.TeamCommand[1:], Env: []sdk.EnvVariable{}}
	for _, setting := range proc.Named(req.Place.Env, "SYMPHONY_*") {
		name, value, _ := strings.Cut(setting, "=")
		team.Env = append(team.Env, sdk.EnvVariable{Name: name, Value: value})
	}
	return team
}
