// Package gate runs the commands that judge a tree.
package gate

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/script"
	"github.com/symphony/symphony/internal/run"
)

// Runner runs gates in one checkout.
type Runner struct {
	Place   proc.Place
	Timeout time.Duration
	// Log receives all output.
	Log io.Writer
	// Lock is the file that exclusive gates take turns on.
	Lock string
	// Modified lists the tracked files that differ from the tree under test.
	Modified func() ([]string, error)
	// Ran is told of each run.
	Ran func(gate string, outcome run.GateOutcome, took time.Duration)
}

// Result is how a gate went.
type Result struct {
	// Failure says why the gate is red, and is empty if it is not.
	Failure string
	// Output is the part of the gate's output that matters.
	Output string
	Flaky  bool
	// Dirtied says that the checkout is no longer the tree under test.
	Dirtied bool

	timedOut bool
}

// Run runs a gate. One that fails is run once more, so that no agent is blamed for a flake.
func (r Runner) Run(ctx context.Context, g run.Gate) (Result, error) {
	pass, fail := run.GatePassed, run.GateSuspect
	for {
		began := time.Now()
		result, err := r.judge(ctx, g)
		switch {
		case err != nil:
			return result, fmt.Errorf("run gate %q: %w", g.Name, err)
		case result.Failure == "":
			r.Ran(g.Name, pass, time.Since(began))
			result.Flaky = pass == run.GateFlaky
			return result, nil
		case fail == run.GateFailed || result.Dirtied || result.timedOut:
			r.Ran(g.Name, run.GateFailed, time.Since(began))
			return result, nil
		}
		r.Ran(g.Name, fail, time.Since(began))
		pass, fail = run.GateFlaky, run.GateFailed
		// Turbo's cache brings back only the outputs that turbo.json declares. In a
		// person's checkout the others are still there, so nobody has missed them.
		r.Place = r.Place.With("TURBO_FORCE=true")
	}
}

func (r Runner) judge(ctx context.Context, g run.Gate) (Result, error) {
	result, err := r.Exec(ctx, g)
	if err != nil {
		return result, err
	}
	modified, err := r.Modified()
	if result.Dirtied = len(modified) > 0; result.Dirtied {
		result.Failure = fmt.Sprintf("`%s` changed tracked files, which must be up to date before it runs: %s", g.Run, run.List(modified))
	}
	return result, err
}

// Exec runs a gate's command once, and goes by its exit code alone.
func (r Runner) Exec(ctx context.Context, g run.Gate) (Result, error) {
	if g.Exclusive {
		lock := flock.New(r.Lock)
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return Result{}, err
		}
		defer lock.Close()
	}
	fmt.Fprintf(r.Log, "$ %s\n", g.Run)
	reader, writer := io.Pipe()
	excerpt := make(chan string)
	go func() { excerpt <- Excerpt(reader) }()
	output := io.MultiWriter(r.Log, writer)
	exit, err := proc.Run(ctx, proc.Command{Place: r.Place, Args: script.Strict(g.Run), Stdout: output, Stderr: output, Timeout: r.Timeout})
	writer.Close()
	// The agent has another workspace, where paths from this one would mislead.
	result := Result{Output: strings.ReplaceAll(<-excerpt, r.Place.Dir+"/", ""), timedOut: exit.TimedOut}
	if !exit.OK() {
		result.Failure = fmt.Sprintf("`%s`: %s", g.Run, exit)
	}
	if exit.Stopped {
		err = ctx.Err()
	}
	return result, err
}
