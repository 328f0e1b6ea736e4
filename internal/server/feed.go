package server

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

const (
	// feedLength is how many events a feed keeps. A reader further behind reads the store.
	feedLength = 256
	// stoppedPollEvery is how soon a feed notices an event of a run that is not live.
	stoppedPollEvery = 100 * time.Millisecond
)

// feeds has one feed for each run that is being streamed, so that many readers
// cost the store no more than one.
type feeds struct {
	mu      sync.Mutex
	byRun   map[store.Key]*feed
	readers int
}

// feed follows a log. It never waits for a reader. Each reader takes the events that it lacks, at its own
// pace.
type feed struct {
	readers int // guarded by feeds.mu
	stop    context.CancelFunc

	mu   sync.Mutex
	tail logTail
}

// logTail is the end of a log at one moment.
type logTail struct {
	frames [][]byte // of the latest events, up to seq
	seq    int64
	// over is set if the run ended with seq. broken is set if the log cannot be read or has been pruned.
	over, broken bool
	stale        chan struct{} // closed when the feed has a newer tail
}

// join returns the feed of a log whose last event is seq. Call leave when done.
func (fs *feeds) join(log *store.Log, seq int64) (f *feed, leave func(), err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.readers >= maxStreams {
		return nil, nil, problemf(http.StatusTooManyRequests, "%d streams are open, which is the limit: close one, or ask again later", maxStreams)
	}
	if f = fs.byRun[log.Key()]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{stop: stop, tail: logTail{seq: seq, stale: make(chan struct{})}}
		fs.byRun[log.Key()] = f
		go f.follow(ctx, log, seq)
	}
	fs.readers, f.readers = fs.readers+1, f.readers+1
	return f, func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if fs.readers, f.readers = fs.readers-1, f.readers-1; f.readers == 0 {
			f.stop()
			delete(fs.byRun, log.Key())
		}
	}, nil
}

func (fs *feeds) count() int {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.readers
}

func (f *feed) follow(ctx context.Context, log *store.Log, seq int64) {
	defer f.update(func(n *logTail) { n.broken = true })
	for ctx.Err() == nil {
		for e, err := range log.Events(ctx, seq, true) {
			if err != nil {
				return
			}
			data := frame(e)
			seq = e.Seq
			f.update(func(n *logTail) {
				n.frames, n.seq, n.over = append(n.frames[max(len(n.frames)+1-feedLength, 0):], data), seq, false
			})
		}
		var over bool
		if log.View(ctx, func(s *run.State) { over = s.End.Status.Over() && s.Seq == seq }) != nil {
			return
		}
		if over {
			f.update(func(n *logTail) { n.over = true })
		}
		time.Sleep(stoppedPollEvery)
	}
}

func (f *feed) update(change func(*logTail)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.tail)
	close(f.tail.stale)
	f.tail.stale = make(chan struct{})
}

func (f *feed) latest() logTail {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tail
}

// frame encodes a server-sent event. It sets no event name, so that an EventSource's onmessage gets every
// type.
func frame(e run.Event) []byte {
	b := bytes.NewBuffer(fmt.Appendf(nil, "id: %d\ndata: ", e.Seq))
	_ = report.NewJSONEncoder(b).Encode(e) // It came out of JSON.
	return append(b.Bytes(), '\n')
}
