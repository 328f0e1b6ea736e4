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
	"github.com/symphony/symphony/internal/run"
)

const (
	// startupLimit is the time from starting a program to having its session.
	startupLimit   = 90 * time.Second
	defaultSilence = 10 * time.Minute
	// stagger is the longest that one start holds up the next. Programs that
	// start together refresh one login together, which can sign its owner out.
	stagger = 3 * time.Second
	// cancelWait is how long a cancelled prompt may take to say what it spent.
	cancelWait = 2 * time.Second
	stderrFile = "stderr"
)

// take starts the program, has talk hold a conversation with it under the
// turn's deadlines, and ends its tree.
func (p *program) take(ctx context.Context, req agent.Request, talk func(*conversation, context.Context) verdict) (_ run.Turn, err error) {
	rec := newRecord(req, p.price())
	letNextStart, err := lock(ctx, filepath.Join(p.home, "agents", p.use+".lock"))
	if ctx.Err() != nil && err != nil {
		return rec.end(verdict{ending: run.Stopped})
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
		return rec.end(verdict{run.Denied, err.Error()})
	}
	defer func() { err = errors.Join(err, grant.Close()) }()
	c, command, err := p.prepare(req, grant, rec)
	if err != nil {
		return rec.end(verdict{run.Denied, err.Error()})
	}
	if p.hasLedger {
		if c.ledger, err = openLedger(); err != nil {
			return run.Turn{}, err
		}
		defer c.ledger.close()
		if command, err = c.ledger.bridged(command); err != nil {
			return run.Turn{}, err
		}
	}
	stderr, err := os.Create(req.Journal.Path(stderrFile))
	if err != nil {
		return run.Turn{}, err
	}
	defer stderr.Close()
	command.Stderr = stderr
	c.link, err = connect(ctx, command, rec)
	if errors.Is(err, proc.ErrNotFound) {
		return rec.end(verdict{run.Denied, err.Error() + ": install it, or correct the agent's `acp`. " + agent.CannotRunAdvice})
	}
	if err != nil {
		return run.Turn{}, err
	}
	defer time.AfterFunc(stagger, letNextStart).Stop()
	c.onOpen = letNextStart

	v := p.watch(ctx, c, talk)
	if v.ending == run.Crashed || v.ending == run.TimedOut && !rec.hasSession() {
		// Only what it printed can say why, and that is complete once the tree has ended.
		exit, _ := c.link.close()
		if !exit.Stopped {
			v.detail += " (" + exit.String() + ")"
		}
		v.detail += "\n" + req.Journal.Tail(stderrFile, agent.MaxDetail/2)
	}
	turn, err := rec.end(v) // first, so that it is kept if Symphony dies while the tree ends
	_, closeErr := c.link.close()
	return turn, errors.Join(err, closeErr)
}

// prepare works out how to start the program. Its error is for the user to mend.
func (p *program) prepare(req agent.Request, grant *credentials.Grant, rec *record) (_ *conversation, _ proc.Command, err error) {
	c := &conversation{req: req, record: rec, team: teamOf(req), signIn: p.signIn, portable: p.portable, payer: grant.Payer}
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

func teamOf(req agent.Request) *sdk.McpServerStdio {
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

// watch returns talk's verdict, unless ctx or a deadline comes first.
func (p *program) watch(ctx context.Context, c *conversation, talk func(*conversation, context.Context) verdict) verdict {
	// The conversation outlives ctx by a moment, to hear what was spent.
	calls, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	done := make(chan verdict, 1)
	go func() { done <- talk(c, calls) }()

	limits := deadlines{startup: p.startup, silence: cmp.Or(time.Duration(p.cfg.Silence), defaultSilence), total: c.req.Timeout}
	began := time.Now()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	var v verdict
	for v.ending == "" {
		select {
		case v := <-done:
			return v
		case <-ctx.Done():
			v.ending = run.Stopped
		case <-tick.C:
			v = limits.check(time.Since(began), c.record.activity())
		}
	}
	if session := c.record.interrupt(); session != "" {
		// Sending blocks if the program has stopped reading.
		go func() {
			_ = c.link.conn.SendNotification(calls, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: session})
		}()
		select {
		case <-done:
		case <-time.After(cancelWait):
		}
	}
	return v
}
