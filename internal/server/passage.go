package server

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Passage is a part of a file that may still be growing.
type Passage struct {
	Text string `json:"text"`
	From int64  `json:"from" jsonschema:"The offset in bytes at which the text begins."`
	Next int64  `json:"next" jsonschema:"The offset to ask for next."`
	Size int64  `json:"size" jsonschema:"The size of the whole file."`
}

func (a *api) getTranscript(r *http.Request) (Passage, error) {
	return a.readJobFile(r, store.Files.Transcript, fromTheEnd)
}

func (a *api) getBrief(r *http.Request) (Passage, error) {
	return a.readJobFile(r, store.Files.Prompt, 0)
}

const fromTheEnd = -1

func (a *api) readJobFile(r *http.Request, path func(store.Files, run.JobID) string, from int64) (Passage, error) {
	log, err := a.log(r)
	if err != nil {
		return Passage{}, err
	}
	job, err := number("the job", r.PathValue("job"))
	if text := r.URL.Query().Get("from"); err == nil && text != "" {
		from, err = number("from", text)
	}
	if err != nil {
		return Passage{}, err
	}
	f, err := log.Open(r.Context(), path(log.Files(), run.JobID(job)))
	if errors.Is(err, fs.ErrNotExist) {
		return Passage{}, problemf(http.StatusNotFound, "run %s has no such file for job %d, or not yet: a task lists its jobs", log.ID, job)
	} else if err != nil {
		return Passage{}, err
	}
	defer f.Close()
	return readPassage(f, from)
}

// readPassage cuts between lines, unless one line is longer than the limit.
func readPassage(f store.File, from int64) (Passage, error) {
	p := Passage{From: min(from, f.Size()), Size: f.Size()}
	if from == fromTheEnd {
		p.From = max(p.Size-maxText, 0)
	}
	data, err := io.ReadAll(io.NewSectionReader(f, p.From, min(p.Size-p.From, maxText)))
	if i := bytes.IndexByte(data, '\n') + 1; from == fromTheEnd && p.From > 0 && i < len(data) {
		data, p.From = data[i:], p.From+int64(i)
	}
	if i := bytes.LastIndexByte(data, '\n') + 1; p.From+int64(len(data)) < p.Size && i > 0 {
		data = data[:i]
	}
	p.Text, p.Next = string(data), p.From+int64(len(data))
	return p, err
}
