package server_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server"
	"github.com/symphony/symphony/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// streamed is a run with one event, which is written as another process would.
type streamed struct {
	*testing.T
	url    string
	log    *store.Owner
	client *http.Client
}

func newStreamed(t *testing.T) streamed {
	dir := t.TempDir()
	reader, writer := must(store.Open(t.Context(), dir)), must(store.Open(t.Context(), dir))
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	site := listen(t, server.Options{Token: token}, func(s *server.Site) { s.AddAPI(server.Backend{Store: reader}) })
	// A small buffer soon fills when nobody reads.
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			err = conn.(*net.TCPConn).SetReadBuffer(64 << 10)
		}
		return conn, err
	}
	client := &http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: 2 * time.Minute}
	create := func(*run.State) []run.Input { return []run.Input{run.Created{ID: "r"}} }
	return streamed{t, site.URL() + "/api/runs/r/events", must(writer.Log("r").Own(t.Context(), create)), client}
}

// write adds events of about that size, and ends the run with the last.
func (s streamed) write(last, size int) {
	for range last - 2 {
		must(s.log.Post(s.Context(), run.ToolCalled{Result: strings.Repeat("x", size)}))
	}
	must(s.log.Post(s.Context(), run.Cancel{}))
}

func (s streamed) open(after int) *http.Response {
	r := must(http.NewRequestWithContext(s.Context(), http.MethodGet, s.url, nil))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Last-Event-ID", fmt.Sprint(after))
	return must(s.client.Do(r))
}

// read takes at most that many events, which must follow on from the one given, and returns the last.
func (s streamed) read(response *http.Response, after, most int) int {
	for lines, end := bufio.NewScanner(response.Body), after+most; after < end && lines.Scan(); {
		if id, ok := strings.CutPrefix(lines.Text(), "id: "); ok {
			if after++; id != fmt.Sprint(after) {
				s.Errorf("event %s came in place of %d", id, after)
			}
		}
	}
	return after
}

func TestStreamResumesWithNoGapOrRepeat(t *testing.T) {
	const last = 1200
	s := newStreamed(t)
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for seen := 0; ; {
				response := s.open(seen)
				seen = s.read(response, seen, random.IntN(40<<seed))
				if response.Body.Close(); response.StatusCode != http.StatusOK {
					if response.StatusCode != http.StatusNoContent || seen != last {
						t.Errorf("%s after event %d", response.Status, seen)
					}
					return
				}
			}
		})
	}
	s.write(last, 10)
	readers.Wait()
}

func TestSlowReaderHoldsNothingUpAndLosesNothing(t *testing.T) {
	const last = 700 // with 8 MB, more than a connection and the feed hold
	s := newStreamed(t)
	slow, quick := s.open(0), s.open(0)
	defer slow.Body.Close()
	defer quick.Body.Close()
	var writer sync.WaitGroup
	writer.Go(func() { s.write(last, 12<<10) })
	defer writer.Wait()
	for _, response := range []*http.Response{quick, slow} {
		if seen := s.read(response, 0, last+1); seen != last {
			t.Errorf("a stream ended after event %d", seen)
		}
	}
}

func TestStreamsAreLimited(t *testing.T) {
	s := newStreamed(t)
	for i := range 257 {
		response := s.open(1)
		defer response.Body.Close()
		if refused := response.StatusCode == http.StatusTooManyRequests; refused != (i == 256) {
			t.Fatalf("stream %d: %s", i+1, response.Status)
		}
	}
}
