package command

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

const (
	pollEvery = 150 * time.Millisecond
	// maxPrinted keeps a command that prints in a loop from filling the disk.
	maxPrinted = 128 << 20
)

// follower watches a running command's journal: it copies what is printed to the
// transcript, passes on what is spent, and stops a command that breaches a limit.
type follower struct {
	req     agent.Request
	price   *config.Price
	silence time.Duration

	buffer  [32 << 10]byte
	printed int64
	heard   time.Time
	spent   run.Usage
}

// breach is why a command was stopped. Its zero value is no breach.
type breach struct {
	ending run.Ending
	detail string
}

func (f *follower) follow(process *proc.Process, stdoutFile, stderrFile io.ReaderAt) (proc.Exit, breach, error) {
	var (
		// These read at offsets of their own, behind the command's writes.
		stdout = &stream{from: io.NewSectionReader(stdoutFile, 0, maxPrinted), to: cmp.Or(f.req.Transcript, io.Discard)}
		stderr = &stream{from: io.NewSectionReader(stderrFile, 0, maxPrinted), to: stdout.to}
		found  breach
		err    error
	)
	f.heard = time.Now()
	for last := false; !last; {
		if err != nil || found != (breach{}) {
			process.Stop()
		}
		select {
		case <-process.Done():
			last = true
		case <-time.After(time.Until(time.Now().Truncate(pollEvery).Add(pollEvery))): // one wake-up serves all agents
		}
		err = cmp.Or(err, f.copy(stdout), f.copy(stderr))
		found = cmp.Or(found, f.breach())
		f.meter()
	}
	exit, waitErr := process.Wait()
	return exit, found, cmp.Or(err, stdout.endLine(), stderr.endLine(), waitErr)
}

func (f *follower) copy(s *stream) error {
	n, err := io.CopyBuffer(s, s.from, f.buffer[:])
	if n > 0 {
		f.printed += n
		f.heard = time.Now()
	}
	return err
}

func (f *follower) breach() breach {
	switch {
	case f.printed >= maxPrinted:
		return breach{run.Errored, fmt.Sprintf("the agent printed more than %d MB", maxPrinted>>20)}
	case f.silence > 0 && time.Since(f.heard) > f.silence:
		return breach{run.TimedOut, fmt.Sprintf("the agent printed nothing for %s", f.silence)}
	}
	return breach{}
}

// meter lets a command that rewrites its report as it goes be held to the budget.
func (f *follower) meter() {
	if f.req.OnUsage == nil {
		return
	}
	// A report that is half written is read whole next time.
	if _, usage, _ := readReport(f.req.Journal, f.price); usage != nil && *usage != f.spent {
		f.spent = *usage
		f.req.OnUsage(f.spent)
	}
}
