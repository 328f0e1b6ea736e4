package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// keepAlive is how often a quiet stream shows proxies that it is in use.
const keepAlive = 15 * time.Second

func (a *api) streamEvents(w http.ResponseWriter, r *http.Request) error {
	log, err := a.log(r)
	if err != nil {
		return err
	}
	after, err := number("the event to begin after", cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"))
	if err != nil {
		return err
	}
	var seq int64
	var over bool
	switch err := log.View(r.Context(), func(s *run.State) { seq, over = s.Seq, s.End.Status.Over() }); {
	case err != nil:
		return err
	case after > seq:
		return problemf(http.StatusBadRequest, "run %s has no event %d: its last is %d", log.ID, after, seq)
	case after == seq && over:
		w.WriteHeader(http.StatusNoContent) // This tells an EventSource not to come back.
		return nil
	}
	f, leave, err := a.feeds.join(log, seq)
	if err != nil {
		return err
	}
	defer leave()
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	s := &stream{w: w, control: http.NewResponseController(w), seq: after}
	s.write([]byte("retry: 1000\n\n"))
	s.follow(r.Context(), log, f, seq)
	return nil
}

// stream is one reader. Any fault ends it, and the reader resumes from its last event.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	seq     int64 // of the last event written
	err     error
}

// follow writes events until the run is over. known is the run's last event when the request came. If the
// feed saw the run end before that event, the run has been resumed, so follow goes on.
func (s *stream) follow(ctx context.Context, log *store.Log, f *feed, known int64) {
	for s.err == nil {
		n := f.latest()
		if behind := n.seq - s.seq; behind > int64(len(n.frames)) {
			s.replay(ctx, log)
		} else if behind > 0 {
			s.write(n.frames[int64(len(n.frames))-behind:]...)
			s.seq = n.seq
		}
		if s.err = cmp.Or(s.err, s.control.Flush()); n.broken || n.over && n.seq >= known {
			return
		}
		select {
		case <-n.stale:
		case <-time.After(keepAlive):
			s.write([]byte(":\n\n"))
		case <-ctx.Done():
			return
		}
	}
}

func (s *stream) replay(ctx context.Context, log *store.Log) {
	for e, err := range log.Events(ctx, s.seq, false) {
		if s.err = cmp.Or(s.err, err); s.err != nil {
			return
		}
		s.write(frame(e))
		s.seq = e.Seq
	}
}

func (s *stream) write(frames ...[]byte) {
	for _, data := range frames {
		if s.err = cmp.Or(s.err, s.control.SetWriteDeadline(time.Now().Add(ioTimeout))); s.err == nil {
			_, s.err = s.w.Write(data)
		}
	}
}
