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
	// restEvery is how soon a feed notices an event of a run that is not live.
	restEvery = 100 * time.Millisecond
)

// feeds has one feed for each run that is being streamed, so that many readers
// cost the store no more than one.
type feeds struct {
	mu      sync.Mutex
	byRun   map[store.Key]*feed
	readers int
}

// feed follows a log. It never waits for a reader: each takes what it lacks, at its own pace.
type feed struct {
	readers int // guarded by feeds.mu
	stop    context.CancelFunc

	mu   sync.Mutex
	news news
}

// news is the end of a log at one moment.
type news struct {
	frames [][]byte // of the latest events, up to seq
	seq    int64
	// over says that the run ended with seq, and broken that the log cannot be read.
	over, broken bool
	stale        chan struct{} // closed when there is newer news
}

// join returns the feed of a log that has come to seq. Call leave when done.
func (fs *feeds) join(log *store.Log, seq int64) (f *feed, leave func(), err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.readers >= maxStreams {
		return nil, nil, problemf(http.StatusTooManyRequests, "%d streams are open, which is the limit: close one, or ask again later", maxStreams)
	}
	if f = fs.byRun[log.Key()]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{stop: stop, news: news{seq: seq, stale: make(chan struct{})}}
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
	defer f.update(func(n *news) { n.broken = true })
	for ctx.Err() == nil {
		for e, err := range log.Events(ctx, seq, true) {
			if err != nil {
				return
			}
			data := frame(e)
			seq = e.Seq
			f.update(func(n *news) {
				n.frames, n.seq, n.over = append(n.frames[max(len(n.frames)+1-feedLength, 0):], data), seq, false
			})
		}
		var over bool
		if log.View(ctx, func(s *run.State) { over = s.End.Status.Over() && s.Seq == seq }) != nil {
			return
		}
		if over {
			f.update(func(n *news) { n.over = true })
		}
		time.Sleep(restEvery)
	}
}

func (f *feed) update(change func(*news)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.news)
	close(f.news.stale)
	f.news.stale = make(chan struct{})
}

func (f *feed) latest() news {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.news
}

// frame has no event name, so that an EventSource's onmessage gets every type.
func frame(e run.Event) []byte {
	b := bytes.NewBuffer(fmt.Appendf(nil, "id: %d\ndata: ", e.Seq))
	_ = report.NewJSONEncoder(b).Encode(e) // It came out of JSON.
	return append(b.Bytes(), '\n')
}
