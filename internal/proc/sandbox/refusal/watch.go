// Package refusal notices what a sandbox keeps from commands, and explains it
// with the line of settings that would allow it.
package refusal

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/run"
)

const (
	// maxKept bounds the refusals of one watch.
	maxKept = 200
	// maxLine is how much output is held back while its line has not ended.
	maxLine = 64 << 10
)

// Reporter describes refusals and passes them on. Its zero value only describes them.
type Reporter struct {
	// Environ is the user's, and Checkout is the folder in which the settings' relative paths start.
	Environ  []string
	Checkout string
	// Under, if set, leads to the keys that a setting should name in place of those under `sandbox`.
	Under []string
	// Mask, if set, takes the secrets out of a target.
	Mask func(string) string
	// Found, if set, is told of each refusal once for each watch. It may be called from several goroutines.
	Found func(run.SandboxRefusal)
}

// Watch collects what the commands of one place are refused. The sandbox reports hosts
// and sockets itself. Refused files show only in output, which the caller writes to the watch.
type Watch struct {
	// Place is where to run the commands.
	Place proc.Place

	reporter Reporter
	by       string

	reading sync.Mutex
	line    []byte

	mu    sync.Mutex
	found []run.SandboxRefusal
	told  int // how many of them TakeNew has returned
}

// Watch begins to watch a place. by names its commands for people, such as "the gate test".
func (r Reporter) Watch(place proc.Place, by string) *Watch {
	w := &Watch{Place: place, reporter: r, by: by}
	w.Place.Refused = w.Add
	return w
}

// Add notes one refusal.
func (w *Watch) Add(refused proc.Refusal) {
	r := w.reporter.describe(refused)
	r.By = w.by
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.found) < maxKept && !slices.ContainsFunc(w.found, r.Same) {
		if w.found = append(w.found, r); w.reporter.Found != nil {
			w.reporter.Found(r)
		}
	}
}

// Write looks for refused files in each whole line of output. It never fails.
func (w *Watch) Write(output []byte) (int, error) {
	if w.Place.Sandbox == nil {
		return len(output), nil
	}
	w.reading.Lock()
	defer w.reading.Unlock()
	w.line = append(w.line, output...)
	end := bytes.LastIndexByte(w.line, '\n') + 1
	if len(w.line)-end > maxLine {
		end = len(w.line)
	}
	if end > 0 {
		for _, refused := range w.Place.Sandbox.Refusals(w.Place, string(w.line[:end])) {
			w.Add(refused)
		}
		w.line = slices.Delete(w.line, 0, end)
	}
	return len(output), nil
}

// End reads the rest of the output, and returns all that was refused.
func (w *Watch) End(output ...string) []run.SandboxRefusal {
	_, _ = w.Write([]byte("\n" + strings.Join(output, "\n") + "\n"))
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.found)
}

// TakeNew returns the refusals that it has not returned before.
func (w *Watch) TakeNew() []run.SandboxRefusal {
	w.mu.Lock()
	defer w.mu.Unlock()
	news := slices.Clone(w.found[w.told:])
	w.told = len(w.found)
	return news
}

// Explain adds to the output of a failed command what it was refused.
func Explain(output string, refusals []run.SandboxRefusal) string {
	explanation := run.ExplainRefusals(refusals)
	if explanation == "" {
		return output
	}
	return strings.TrimSpace(strings.TrimSpace(output) + "\n" + explanation)
}
