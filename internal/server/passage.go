package server

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"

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
	return a.readJobFile(r, store.Files.Transcript, position{offset: math.MaxInt64, ends: true})
}

func (a *api) getBrief(r *http.Request) (Passage, error) {
	return a.readJobFile(r, store.Files.Prompt, position{})
}

// position is the offset at which a passage begins, or at which it ends.
type position struct {
	offset int64
	ends   bool
}

var beforeParameter = inQuery("before", countSchema, "In place of from: the offset at which the passage ends, such as the from of the following passage.")

// readPosition returns the position that a request names, or else the usual one.
func readPosition(query url.Values, usual position) (at position, err error) {
	switch from, before := query.Get("from"), query.Get("before"); {
	case from != "" && before != "":
		return at, problemf(http.StatusBadRequest, "give either from or before, not both")
	case from != "":
		at.offset, err = number("from", from)
	case before != "":
		at.offset, err = number("before", before)
		at.ends = true
	default:
		at = usual
	}
	return at, err
}

func (a *api) readJobFile(r *http.Request, path func(store.Files, run.JobID) string, usual position) (Passage, error) {
	log, err := a.log(r)
	if err != nil {
		return Passage{}, err
	}
	job, err := number("the job", r.PathValue("job"))
	if err != nil {
		return Passage{}, err
	}
	at, err := readPosition(r.URL.Query(), usual)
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
	return readPassage(f, f.Size(), at)
}

// readPassage cuts between lines or, if one line is longer than the limit, between characters.
func readPassage(f io.ReaderAt, size int64, at position) (Passage, error) {
	from := min(at.offset, size)
	next := min(from+maxText, size)
	if at.ends {
		from, next = max(from-maxText, 0), from
	}
	data, err := io.ReadAll(io.NewSectionReader(f, from, next-from))
	switch {
	case at.ends && from > 0:
		skipped := firstBoundary(data)
		data, from = data[skipped:], from+int64(skipped)
	case !at.ends && next < size:
		data = data[:lastBoundary(data)]
	}
	return Passage{Text: string(data), From: from, Next: from + int64(len(data)), Size: size}, err
}

// firstBoundary returns where the first whole line of data begins, or else its first whole character.
func firstBoundary(data []byte) int {
	if i := bytes.IndexByte(data, '\n') + 1; i > 0 && i < len(data) {
		return i
	}
	return max(slices.IndexFunc(data, utf8.RuneStart), 0)
}

// lastBoundary returns where the last line of data begins, or else its last character.
func lastBoundary(data []byte) int {
	if i := bytes.LastIndexByte(data, '\n') + 1; i > 0 {
		return i
	}
	for i, b := range slices.Backward(data) {
		if i > 0 && utf8.RuneStart(b) {
			return i
		}
	}
	return len(data)
}
