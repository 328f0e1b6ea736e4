package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"
)

// maxTranscript, in bytes, keeps a gate that prints in a loop from filling the disk.
const maxTranscript = 128 << 20

// transcriptWriter appends to a job's transcript, and masks secrets.
type transcriptWriter struct {
	job     *job
	masked  io.WriteCloser
	file    *os.File
	written atomic.Int64
}

// openTranscript returns a writer to the job's transcript. Several may be open at
// once, and each keeps its own lines whole.
func (j *job) openTranscript() (io.WriteCloser, error) {
	f, err := os.OpenFile(j.log.Files().Transcript(j.ID), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &transcriptWriter{job: j, masked: j.Checker.MaskWriter(f), file: f}, err
}

// Write is called from the goroutines that copy the output of processes, so it is guarded.
func (t *transcriptWriter) Write(p []byte) (int, error) {
	err := t.job.guard(func() (err error) {
		switch total := t.written.Add(int64(len(p))); {
		case total <= maxTranscript:
			_, err = t.masked.Write(p)
		case total-int64(len(p)) <= maxTranscript: // This write is the first to pass the limit.
			_, err = fmt.Fprintf(t.masked, "\n[the rest is left out: a transcript has at most %d MB]\n", maxTranscript>>20)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (t *transcriptWriter) Close() error { return errors.Join(t.masked.Close(), t.file.Close()) }

// uploadTranscript copies the transcript to a shared store as it grows, so that other machines can
// read it. finish uploads the rest.
func (j *job) uploadTranscript(ctx context.Context) (finish func()) {
	if !j.log.Shared() {
		return func() {}
	}
	path := j.log.Files().Transcript(j.ID)
	upload := j.log.Copy(path)
	stop := j.every(ctx, 500*time.Millisecond, func() {
		_ = upload.Update(ctx) // The next update sends what this one could not.
	})
	return func() {
		stop()
		if j.transcriptScrubbed { // Text that was already uploaded has changed, so start again.
			upload = j.log.Copy(path)
		}
		j.transcriptUploaded = upload.Update(ctx) == nil
	}
}
