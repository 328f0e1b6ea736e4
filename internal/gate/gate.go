// Package gate judges a change without a model: by running commands on its
// tree, and by built-in checks on its diff.
package gate

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

// Runner runs gates in one checkout.
type Runner struct {
	Place   proc.Place
	Timeout time.Duration
	// Log receives all output. It must be open for reading and appending.
	Log *os.File
	// Lock is the file that exclusive gates take turns on.
	Lock string
	// Modified lists the tracked files that differ from the tree under test.
	Modified func(context.Context) ([]string, error)
	// Ran is told of each run.
	Ran func(gate string, outcome run.GateOutcome, took time.Duration)
}

// Failure is why a gate is red.
type Failure struct {
	Summary string
	// Output is the part of the gate's output that matters.
	Output string
	// Dirtied says that the checkout is no longer the tree under test.
	Dirtied bool
}

// Run returns nil if the gate passes. A gate that fails is run once more, so
// that no agent is blamed for a flake.
func (r Runner) Run(ctx context.Context, g run.Gate) (*Failure, error) {
	pass, fail := run.GatePassed, run.GateSuspect
	for {
		began := time.Now()
		failure, exit, err := r.once(ctx, g)
		switch {
		case err != nil:
			return nil, fmt.Errorf("run gate %q: %w", g.Name, err)
		case failure == nil:
			r.Ran(g.Name, pass, time.Since(began))
			return nil, nil
		case fail == run.GateFailed || failure.Dirtied || exit.TimedOut:
			r.Ran(g.Name, run.GateFailed, time.Since(began))
			return failure, nil
		}
		r.Ran(g.Name, fail, time.Since(began))
		pass, fail = run.GateFlaky, run.GateFailed
	}
}

func (r Runner) once(ctx context.Context, g run.Gate) (*Failure, proc.Exit, error) {
	exit, output, err := r.Exec(ctx, g)
	if err != nil {
		return nil, exit, err
	}
	modified, err := r.Modified(ctx)
	switch {
	case err != nil:
		return nil, exit, err
	case len(modified) > 0:
		return &Failure{Output: output, Dirtied: true, Summary: fmt.Sprintf(
			"`%s` changed tracked files, which must be up to date before it runs: %s", g.Run, run.List(modified))}, exit, nil
	case !exit.OK():
		return &Failure{Output: output, Summary: fmt.Sprintf("`%s`: %s", g.Run, exit)}, exit, nil
	}
	return nil, exit, nil
}

// Exec runs a gate's command once, and returns the part of its output that matters.
func (r Runner) Exec(ctx context.Context, g run.Gate) (proc.Exit, string, error) {
	if g.Exclusive {
		lock := flock.New(r.Lock)
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return proc.Exit{}, "", err
		}
		defer lock.Close()
	}
	fmt.Fprintf(r.Log, "$ %s\n", g.Run)
	start, err := r.Log.Seek(0, io.SeekEnd)
	if err != nil {
		return proc.Exit{}, "", err
	}
	exit, err := proc.Run(ctx, proc.Command{Place: r.Place, Args: proc.Shell(g.Run), Stdout: r.Log, Stderr: r.Log, Timeout: r.Timeout})
	if exit.Stopped {
		err = ctx.Err()
	}
	if err != nil || exit.OK() {
		return exit, "", err
	}
	// The agent has another workspace, where paths from this one would mislead.
	output := Excerpt(io.NewSectionReader(r.Log, start, 1<<62))
	return exit, strings.ReplaceAll(output, r.Place.Dir+"/", ""), nil
}
