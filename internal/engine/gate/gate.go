// Package gate runs the commands that judge a tree.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/engine/gate/testlist"
	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/script"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/workspace"
)

// Runner runs commands in one prepared workspace.
type Runner struct {
	Workspace *workspace.Workspace
	Place     proc.Place
	Timeout   time.Duration
	// Log receives all output.
	Log io.Writer
	// Lock is the file that exclusive gates take turns on.
	Lock string
	// Reporters, if set, is a folder for the files that make test runners name
	// their tests. Without it, no tests are listed.
	Reporters string
	// Refusals is told what the sandbox refuses to the commands.
	Refusals refusal.Reporter
}

// Result is how a gate went.
type Result struct {
	// Failure says why the gate is red, and is empty if it is not.
	Failure string
	// Output is the part of the gate's output that matters.
	Output string
	Flaky  bool
	// Tests are those that it ran, as far as their runners say.
	Tests []testlist.Test
	// Changed are the tracked files that it changed and was not allowed to.
	Changed []string
	// LeftOutputs says that it passed, and left files that a later gate may use.
	LeftOutputs bool
	TimedOut    bool
	// Refused is what the sandbox kept from it. If it failed, Output says so too.
	Refused []run.SandboxRefusal

	began workspace.FileTime
}

// judge runs a gate once. It fails if its command does, or if it changes tracked files.
func (r Runner) judge(ctx context.Context, g gatespec.Gate) (Result, error) {
	result, err := r.Exec(ctx, g)
	if err != nil {
		return result, err
	}
	// Git is not cut short when the gate is asked to stop.
	if result.Changed, err = r.Workspace.Modified(context.WithoutCancel(ctx)); len(result.Changed) > 0 {
		result.Failure = fmt.Sprintf("`%s` changed tracked files, which must be up to date before it runs: %s", g.Run, english.List(result.Changed))
	}
	if err != nil || result.Failure != "" {
		return result, err
	}
	written, err := r.Workspace.Written(result.began)
	if r.Reporters != "" {
		result.Tests = append(result.Tests, reportedTests(written)...)
	}
	// Nearly every command leaves a log in some cache, so one that declares its inputs is judged by the tree alone.
	result.LeftOutputs = len(written) > 0 || r.Workspace.CargoBuilt(result.began) || len(g.Inputs) == 0 && r.Workspace.WrittenOutside(result.began)
	return result, errors.Join(err, r.Workspace.KeepBuilds())
}

// reportedTests returns the tests in those of the files that are JUnit XML reports.
func reportedTests(files []string) (tests []testlist.Test) {
	for _, name := range files {
		if filepath.Ext(name) != ".xml" {
			continue
		}
		if report, err := os.Open(name); err == nil {
			tests = append(tests, testlist.JUnit(report)...)
			report.Close()
		}
	}
	return tests
}

// Exec runs a gate's command once, and goes by its exit code alone.
func (r Runner) Exec(ctx context.Context, g gatespec.Gate) (Result, error) {
	if g.Exclusive {
		lock := flock.New(r.Lock)
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return Result{}, err
		}
		defer lock.Close()
	}
	putBack, err := r.Workspace.Preserve(g.Rewrites)
	if err != nil {
		return Result{}, err
	}
	began, err := r.Workspace.Now()
	if err != nil {
		return Result{}, err
	}
	fmt.Fprintf(r.Log, "$ %s\n", g.Run)
	reader, writer := io.Pipe()
	excerpt := make(chan string)
	go func() { excerpt <- Excerpt(reader) }()
	watch := r.Refusals.Watch(r.Place, title(g))
	r.Place = watch.Place
	exit, tests, err := r.run(ctx, g.Run, io.MultiWriter(r.Log, writer, watch))
	writer.Close()
	// The agent has another workspace, where paths from this one would mislead.
	result := Result{Output: strings.ReplaceAll(<-excerpt, r.Place.Dir+"/", ""), Tests: tests, TimedOut: exit.TimedOut, Refused: watch.End(), began: began}
	if !exit.OK() {
		result.Failure, result.Output = fmt.Sprintf("`%s`: %s", g.Run, exit), refusal.Explain(result.Output, result.Refused)
	}
	if exit.Stopped {
		err = ctx.Err()
	}
	return result, errors.Join(err, putBack())
}

// title names a gate for people. A command that undoes or regenerates has no name.
func title(g gatespec.Gate) string {
	if g.Name == "" {
		return fmt.Sprintf("the command %.60q", g.Run)
	}
	return "the gate " + g.Name
}

func (r Runner) run(ctx context.Context, command string, output io.Writer) (proc.Exit, []testlist.Test, error) {
	c := proc.Command{Place: r.Place, Args: script.Strict(command), Stdout: output, Stderr: output, Timeout: r.Timeout}
	if r.Reporters == "" {
		exit, err := proc.Run(ctx, c)
		return exit, nil, err
	}
	settings, err := testlist.Ask(r.Reporters, c.Env)
	if err != nil {
		return proc.Exit{}, nil, err
	}
	recorder := testlist.NewRecorder(output, c.Dir)
	c.Place, c.Stdout, c.Stderr = c.With(settings...).Reaching(proc.Reach{Read: []string{r.Reporters}}), recorder, recorder
	exit, err := proc.Run(ctx, c)
	err = errors.Join(err, recorder.Close())
	return exit, recorder.Tests(), err
}
