package engine

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/symphony/symphony/internal/agent/loader"
	"github.com/symphony/symphony/internal/agent/role"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/codemap/codeview"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/engine/remote"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/run/fleet"
	"github.com/symphony/symphony/internal/store"
	"github.com/symphony/symphony/internal/store/database"
	"github.com/symphony/symphony/internal/store/database/dbtest"
	"github.com/symphony/symphony/internal/workspace"
)

// password is a secret of the user's, which every panic in these tests quotes.
const password = "kq83hf0zm27dxw51pl"

// The agents of these tests add a line to the file $TURNS each time that they run.
const (
	finishes = `echo turn >> "$TURNS"; echo paid for > a.txt`
	// worksUntilStopped finishes only in a later attempt, which finds the first attempt's file.
	worksUntilStopped = `echo turn >> "$TURNS"; [ -e a.txt ] || { echo paid for > a.txt; sleep 600; }`
)

func TestPanicFailsTheJobAndLosesNoWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		agent, settings string
		// function is where the panic happens.
		function string
		turns    int
	}{
		"after the agent has finished": {agent: finishes, function: "(*attempt).outcome", turns: 1},
		"in a job with no agent":       {agent: finishes, function: "candidate.scanForSecrets", turns: 1},
		"in a job's goroutine":         {agent: worksUntilStopped, settings: "arbiter: {every: 1s}", function: "takeLiveSnapshot", turns: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.agent, c.settings)
			e, s := p.newEngine(), must(store.Open(t.Context(), t.TempDir()))
			defer s.Close()
			panicOnceIn(e, c.function)

			p.drive(e, s)
			p.wantBugReport(s, c.function)
			p.drive(e, s)
			p.wantLanded(s, c.turns)
		})
	}
}

func TestPanicOnAWorkerFailsTheJobAndLosesNoWork(t *testing.T) {
	t.Parallel()
	address := must(database.ParseAddress(dbtest.URL(t)))
	p := newProject(t, finishes, "workers: {only: true}")
	p.Sh("git init -q --bare ../remote.git && git remote add origin ../remote.git")
	join := func() (*Engine, *store.Store) {
		e, s := p.newEngine(), must(store.Connect(t.Context(), t.TempDir(), address))
		t.Cleanup(func() { s.Close() })
		e.Exchange = must(remote.NewExchange(t.Context(), e.Scanner(), "origin"))
		return e, s
	}
	owner, ownerStore := join()
	workerEngine, workerStore := join()
	panicOnceIn(workerEngine, "(*attempt).outcome")

	worker := must(workerStore.RegisterWorker(t.Context(), fleet.Offer{Slots: fleet.Load{Agents: 1, Gates: 1}}))
	ctx, cancel := context.WithCancel(t.Context())
	var services sync.WaitGroup
	defer services.Wait()
	defer cancel()
	services.Go(func() { _ = worker.Heartbeat(ctx) })
	services.Go(func() {
		_ = worker.Work(ctx, func(a *store.Assignment) {
			if err := workerEngine.RunAssignment(ctx, a); err != nil {
				t.Errorf("the worker would end: %v", err)
			}
		})
	})

	p.drive(owner, ownerStore)
	p.wantBugReport(ownerStore, "(*attempt).outcome", "on "+worker.Name)
	p.drive(owner, ownerStore)
	p.wantLanded(ownerStore, 1)
}

// brokenRules makes the rules panic on each input that matches.
type brokenRules struct {
	*store.Owner
	matches func(run.Input) bool
}

func (b brokenRules) Post(ctx context.Context, in run.Input) (run.Decision, error) {
	if b.matches(in) {
		in = struct{ run.Input }{}
	}
	return b.Owner.Post(ctx, in)
}

func TestPanicInTheRulesLosesNoWork(t *testing.T) {
	t.Parallel()
	isOutcome := func(in run.Input) bool { _, ok := in.(run.AttemptEnded); return ok }
	for name, c := range map[string]struct {
		matches func(run.Input) bool
		aborts  bool
	}{
		"on the outcome, so the job fails":      {matches: isOutcome},
		"on the failure too, so all work stops": {matches: func(run.Input) bool { return true }, aborts: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, finishes, "")
			e, s := p.newEngine(), must(store.Open(t.Context(), t.TempDir()))
			defer s.Close()
			owner := p.open(e, s)
			working, abort := context.WithCancelCause(t.Context())
			defer abort(nil)
			env := must(e.openRunEnv(owner.Log, brokenRules{owner, c.matches}, "", abort))
			defer env.team.Close()
			var attempt run.JobID
			p.view(s, func(state *run.State) { attempt = state.Task("a").Latest().Job })

			if err := (&driver{runEnv: env, owner: owner}).runJob(working, attempt); err != nil {
				t.Fatal(err)
			}
			if cause := context.Cause(working); (cause != nil) != c.aborts {
				t.Fatalf("work was aborted with: %v", cause)
			}
			if !c.aborts {
				p.wantFault(s, "bug in Symphony", "run.Decide")
			}
			if err := owner.Release(t.Context()); err != nil {
				t.Fatal(err)
			}
			p.drive(e, s)
			p.wantLanded(s, 1)
		})
	}
}

// panicOnceIn makes the engine's checker panic the first time that the named function uses it.
func panicOnceIn(e *Engine, function string) {
	var done atomic.Bool
	e.Checker.FollowSecrets(func() []string {
		if strings.Contains(string(debug.Stack()), function) && !done.Swap(true) {
			panic("cannot parse " + password)
		}
		return nil
	})
}

// project is a repository whose run "r" has one task, "a". Its agent is a shell script.
type project struct {
	gittest.Folder
	t        *testing.T
	base     change.Commit
	settings config.Settings
	turns    string // the file in which the agent counts its turns
}

func newProject(t *testing.T, agent, settings string) *project {
	p := &project{Folder: gittest.New(t), t: t, turns: filepath.Join(t.TempDir(), "turns")}
	p.Write("README", "text")
	p.base = p.Commit("")
	p.Env = append(p.Env, "TURNS="+p.turns, "DATABASE_PASSWORD="+password)
	p.settings = must(config.Parse(config.FileName, []byte("review: false\nenv: [TURNS]\nagents:\n  default:\n    command: '"+agent+"'\n"+settings)))
	return p
}

func (p *project) newEngine() *Engine {
	repo, home := p.Open(), p.t.TempDir()
	e := &Engine{
		Repo: repo, Settings: p.settings, Environ: p.Env, Home: home,
		Pool:    must(workspace.NewPool(repo, home)),
		Roles:   must(role.New(p.settings)),
		Agents:  loader.New(p.settings, p.Env, home),
		Checker: must(check.New(p.settings)),
		Code:    codeview.View{Index: codemap.Open(repo, p.t.TempDir())},
		Memory:  memory.Open(memory.Location{Dir: p.t.TempDir()}, repo, p.settings.Memory, p.Env),
	}
	p.t.Cleanup(func() { e.Memory.Close() })
	e.Checker.RememberSecrets(p.Env)
	return e
}

// open starts or resumes the run.
func (p *project) open(e *Engine, s *store.Store) *store.Owner {
	opened := run.Opened{Rules: must(e.Rules(p.t.Context(), p.base))}
	return must(s.Log("r").Own(p.t.Context(), func(state *run.State) []run.Input {
		if state.Seq > 0 {
			return []run.Input{opened}
		}
		first := opened
		first.Plan = &plan.Plan{Tasks: []plan.Task{{ID: "a", Goal: "Write a.txt", Role: plan.DefaultRole, Writes: []string{"a.txt"}, Retries: 1}}}
		return []run.Input{run.Created{ID: "r", Goal: "goal", Base: p.base}, first}
	}))
}

// drive starts or resumes the run, and returns when it ends or waits for a person.
func (p *project) drive(e *Engine, s *store.Store) {
	p.t.Helper()
	if err := e.Drive(p.t.Context(), p.open(e, s)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) view(s *store.Store, read func(*run.State)) {
	p.t.Helper()
	if err := s.Log("r").View(p.t.Context(), read); err != nil {
		p.t.Fatal(err)
	}
}

// wantFault checks that the run asks a person about a fault whose text has all the parts.
func (p *project) wantFault(s *store.Store, parts ...string) {
	p.t.Helper()
	var questions []run.Question
	p.view(s, func(state *run.State) { questions = slices.Clone(state.Questions) })
	if len(questions) != 1 || questions[0].Kind != run.Fault {
		p.t.Fatalf("the run asks %+v", questions)
	}
	for _, part := range parts {
		if !strings.Contains(questions[0].Text, part) {
			p.t.Errorf("the question lacks %q:\n%s", part, questions[0].Text)
		}
	}
}

// wantBugReport is wantFault for the panic of panicOnceIn.
func (p *project) wantBugReport(s *store.Store, parts ...string) {
	p.t.Helper()
	p.wantFault(s, append(parts, "bug in Symphony", "panic: cannot parse [secret]\n")...)
}

// wantLanded checks that the run is done, that the agent's file has landed, and how often the agent ran.
func (p *project) wantLanded(s *store.Store, turns int) {
	p.t.Helper()
	p.view(s, func(state *run.State) {
		if state.End.Status != run.RunDone {
			p.t.Fatalf("the run ended as %+v, and asks %+v", state.End, state.Questions)
		}
	})
	p.Want("git show symphony/r:a.txt", "paid for")
	if got := strings.Count(string(must(os.ReadFile(p.turns))), "\n"); got != turns {
		p.t.Errorf("the agent ran %d times, want %d", got, turns)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
