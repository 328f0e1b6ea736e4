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
	pollInterval = 150 * time.Millisecond
	// maxPrinted keeps a command that prints in a loop from filling the disk.
	maxPrinted = 128 << 20
)

// monitor polls the journal of a running command. It copies the output to the transcript, reports the usage,
// and stops a command that exceeds a limit.
type monitor struct {
	req     agent.Request
	price   *config.Price
	silence time.Duration

	buffer       [32 << 10]byte
	printed      int64
	lastOutputAt time.Time
	spent        run.Usage
}

// stopReason says why the monitor stopped a command. The zero value means that it did not.
type stopReason struct {
	ending run.Ending
	detail string
}

func (f *monitor) watch(process *proc.Process, stdoutFile, stderrFile io.ReaderAt) (proc.Exit, stopReason, error) {
	var (
		// These readers have their own offsets, so they do not disturb the command's writes.
		stdout = &lineCopier{from: io.NewSectionReader(stdoutFile, 0, maxPrinted), to: cmp.Or(f.req.Transcript, io.Discard)}
		stderr = &lineCopier{from: io.NewSectionReader(stderrFile, 0, maxPrinted), to: stdout.to}
		found  stopReason
		err    error
	)
	f.lastOutputAt = time.Now()
	for last := false; !last; {
		if err != nil || found != (stopReason{}) {
			process.Stop()
		}
		select {
		case <-process.Done():
			last = true
		case <-time.After(time.Until(time.Now().Truncate(pollInterval).Add(pollInterval))): // Polls are aligned to the clock, so that one wake-up serves all agents.
		}
		err = cmp.Or(err, f.copy(stdout), f.copy(stderr))
		found = cmp.Or(found, f.exceededLimit())
		f.reportUsage()
	}
	exit, waitErr := process.Wait()
	return exit, found, cmp.Or(err, stdout.endLine(), stderr.endLine(), waitErr)
}

func (f *monitor) copy(s *lineCopier) error {
	n, err := io.CopyBuffer(s, s.from, f.buffer[:])
	if n > 0 {
		f.printed += n
		f.lastOutputAt = time.Now()
	}
	return err
}

func (f *monitor) exceededLimit() stopReason {
	switch {
	case f.printed >= maxPrinted:
		return stopReason{run.Errored, fmt.Sprintf("the agent printed more than %d MB", maxPrinted>>20)}
	case f.silence > 0 && time.Since(f.lastOutputAt) > f.silence:
		return stopReason{run.TimedOut, fmt.Sprintf("the agent printed nothing for %s", f.silence)}
	}
	return stopReason{}
}

// reportUsage passes on the usage in the command's report, so that the budget can stop a command that
// updates its report as it works.
func (f *monitor) reportUsage() {
	if f.req.OnUsage == nil {
		return
	}
	// A half-written report is read again at the next poll.
	if _, usage, _ := readReport(f.req.Journal, f.price); usage != nil && *usage != f.spent {
		f.spent = *usage
		f.req.OnUsage(f.spent)
	}
}
