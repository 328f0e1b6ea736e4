package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// openTranscript returns a writer to the job's transcript that masks secrets.
// Each writer keeps its own lines whole.
func (j *job) openTranscript() (io.WriteCloser, error) {
	f, err := os.OpenFile(j.log.Files().Transcript(j.ID), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &transcript{masked: j.Checker.MaskWriter(f), file: f}, err
}

// maxTranscript keeps a gate that prints in a loop from filling the disk.
const maxTranscript = 128 << 20

type transcript struct {
	masked  io.WriteCloser
	file    *os.File
	written atomic.Int64
}

func (t *transcript) Write(p []byte) (int, error) {
	switch total := t.written.Add(int64(len(p))); {
	case total <= maxTranscript:
		return t.masked.Write(p)
	case total-int64(len(p)) <= maxTranscript:
		_, err := fmt.Fprintf(t.masked, "\n[the rest is left out: a transcript has at most %d MB]\n", maxTranscript>>20)
		return len(p), err
	}
	return len(p), nil
}

func (t *transcript) Close() error { return errors.Join(t.masked.Close(), t.file.Close()) }

// shareTranscript lets other machines read the transcript as it grows. The
// function that it returns sends the rest.
func (j *job) shareTranscript(ctx context.Context) (finish func()) {
	if !j.log.Shared() {
		return func() {}
	}
	path := j.log.Files().Transcript(j.ID)
	shared, done := j.log.Copy(path), make(chan struct{})
	var sharing sync.WaitGroup
	sharing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
				_ = shared.Update(ctx) // The next one makes up for it.
			}
		}
	})
	return func() {
		close(done)
		if sharing.Wait(); j.scrubbed {
			shared = j.log.Copy(path)
		}
		j.transcriptShared = shared.Update(ctx) == nil
	}
}

// tidy removes what only recovery needed, once the log needs nothing more of the
// job. It is the agent's raw output, which may hold secrets.
func (j *job) tidy() {
	if j.transcriptShared {
		_ = os.RemoveAll(string(j.journal))
	}
	entries, _ := os.ReadDir(string(j.journal))
	for _, e := range entries {
		if path := j.journal.Path(e.Name()); path != j.log.Files().Transcript(j.ID) && path != j.log.Files().Prompt(j.ID) {
			_ = os.RemoveAll(path)
		}
	}
}
