// Package gate runs gates, which are the commands that a tree must pass, such as a build or a test suite.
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
	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/proc/script"
	"github.com/symphony/symphony/internal/proc/slow"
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
	// Lock is the lock file that makes exclusive gates run one at a time.
	Lock string
	// Reporters is a folder for the helper files that make test runners name their tests. If it is empty, no
	// tests are listed.
	Reporters string
	// Refusals is told what the sandbox refuses to the commands.
	Refusals refusal.Reporter
}

// Result describes one run of a gate.
type Result struct {
	// Failure says why the gate failed. It is empty if the gate passed.
	Failure string
	// Output is an [Excerpt] of the gate's output.
	Output string
	// Flaky is set if the gate failed, and then passed when it ran again.
	Flaky bool
	// Tests are the tests that the gate ran, as far as their runners name them.
	Tests []testlist.Test
	// Changed lists the tracked files that the gate changed without being allowed to.
	Changed []string
	// LeftOutputs is set if the gate passed and left files that a later gate may use.
	LeftOutputs bool
	// ReadHistory is set if the gate may have seen more of the commit than its files, such as its message.
	ReadHistory bool
	TimedOut    bool
	// Refused lists what the sandbox refused to the gate. If the gate failed, Output mentions it too.
	Refused []run.SandboxRefusal

	began workspace.FileTime
	// wroteInTree is set if the gate passed and left files among the tree's own.
	wroteInTree bool
}

// runAndInspect runs a gate once, and then looks at the files that it wrote. The gate fails if its command
// fails, or if it changed tracked files.
func (r Runner) runAndInspect(ctx context.Context, g gatespec.Gate) (Result, error) {
	historyWasRead, err := r.Workspace.WatchHistory()
	if err != nil {
		return Result{}, err
	}
	result, err := r.Exec(ctx, g)
	if err != nil {
		return result, err
	}
	result.ReadHistory = historyWasRead()
	// Git is not interrupted when the gate is asked to stop.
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
	// Nearly every command leaves a log in some cache. So for a gate that declares its inputs, files outside
	// the tree do not count.
	result.wroteInTree = len(written) > 0
	result.LeftOutputs = result.wroteInTree || r.Workspace.CargoBuilt(result.began) || len(g.Inputs) == 0 && r.Workspace.WrittenOutside(result.began)
	return result, errors.Join(err, r.Workspace.KeepBuilds())
}

// reportedTests returns the tests in the files that are JUnit XML reports.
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

// Exec runs a gate's command once. Only the command's exit decides whether it failed.
func (r Runner) Exec(ctx context.Context, g gatespec.Gate) (Result, error) {
	if g.Exclusive {
		lock := flock.New(r.Lock)
		end := slow.Step(ctx, "waiting to run "+title(g)+", because another exclusive gate is running")
		_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
		end()
		if err != nil {
			return Result{}, err
		}
		defer lock.Close()
	}
	defer slow.Step(ctx, "running "+title(g))()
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
	defer writer.Close()
	var excerpt string
	excerpted := make(chan error, 1)
	go func() {
		defer reader.Close() // After a panic, the command's output must not block.
		excerpted <- panics.Catch(func() error { excerpt = Excerpt(reader); return nil })
	}()
	watch := r.Refusals.Watch(r.Place, title(g))
	r.Place = watch.Place
	exit, tests, err := r.run(ctx, g.Run, io.MultiWriter(r.Log, writer, watch))
	writer.Close()
	excerptErr := <-excerpted
	// Paths are made relative, because the agent that reads the output has another workspace.
	result := Result{Output: strings.ReplaceAll(excerpt, r.Place.Dir+"/", ""), Tests: tests, TimedOut: exit.TimedOut, Refused: watch.End(), began: began}
	if !exit.OK() {
		result.Failure, result.Output = fmt.Sprintf("`%s`: %s", g.Run, exit), refusal.Explain(result.Output, result.Refused)
	}
	if exit.Stopped {
		err = ctx.Err()
	}
	return result, errors.Join(err, excerptErr, putBack())
}

// title names a gate in a message. An undo or regenerate command has no name.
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
	settings, err := testlist.Enable(r.Reporters, c.Env)
	if err != nil {
		return proc.Exit{}, nil, err
	}
	recorder := testlist.NewRecorder(output, c.Dir)
	c.Place = c.With(settings...).Reaching(proc.Reach{Read: []string{r.Reporters}})
	c.Stdout, c.Stderr = guardedWriter{recorder}, guardedWriter{recorder}
	exit, err := proc.Run(ctx, c)
	err = errors.Join(err, recorder.Close())
	return exit, recorder.Tests(), err
}

// guardedWriter turns a panic in a writer into an error. Package proc writes a command's output from
// its own goroutine, where a panic would end the process.
type guardedWriter struct{ io.Writer }

func (w guardedWriter) Write(p []byte) (n int, err error) {
	err = panics.Catch(func() (err error) {
		n, err = w.Writer.Write(p)
		return err
	})
	return n, err
}
