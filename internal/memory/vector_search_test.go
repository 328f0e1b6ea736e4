package memory_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/store/database/dbtest"
)

// embedder is a scripted model with a dimension for each subject. It answers in reverse order.
type embedder struct {
	url string

	mu    sync.Mutex
	calls []string
	fault http.HandlerFunc
}

var subjects = [][]string{{"password", "credential"}, {"colour", "paint"}, {"deploy", "ship"}}

func serveEmbedder(t *testing.T) *embedder {
	e := &embedder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model string
			Input []string
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer dummy" {
			t.Errorf("called at %s with %v: %v", r.URL, r.Header, err)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.calls = append(e.calls, request.Model+": "+strings.Join(request.Input, " | "))
		w.Header().Set("Content-Type", "application/json")
		if e.fault != nil {
			e.fault(w, r)
			return
		}
		var data []string
		for i, text := range slices.Backward(request.Input) {
			var vector []string
			for _, words := range subjects {
				vector = append(vector, fmt.Sprint(-0.3*float64(strings.Count(text, words[0])+strings.Count(text, words[1]))))
			}
			data = append(data, fmt.Sprintf(`{"index": %d, "embedding": [%s]}`, i, strings.Join(vector, ",")))
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(data, ","))
	}))
	t.Cleanup(server.Close)
	e.url = server.URL + "/v1"
	return e
}

func (e *embedder) open(t *testing.T, at memory.Location, repo *git.Repo, model string) *memory.Memory {
	m := memory.Open(at, repo, config.Memory{Embeddings: &config.Embeddings{Model: model, URL: e.url, Env: []string{"OPENAI_API_KEY"}}}, []string{"OPENAI_API_KEY=dummy"})
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func (e *embedder) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(e.calls, want) {
		t.Errorf("the calls are %q, want %q", e.calls, want)
	}
	e.calls = nil
}

func (e *embedder) fail(lastErr http.HandlerFunc) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls, e.fault = nil, lastErr
}

// onBothWithVectors is [onBoth] for a test that stores vectors, for which PostgreSQL needs an extension.
func onBothWithVectors(t *testing.T, test func(t *testing.T, place func(*testing.T) memory.Location)) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		if place(t).Server != nil {
			dbtest.NeedPgvector(t)
		}
		test(t, place)
	})
}

func TestSearchByVectorAndKeywordsTogether(t *testing.T) {
	onBothWithVectors(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		m := serveEmbedder(t).open(t, place(t), nil, "")
		const byVector, byBoth, byWords = "Hash each password", "Never log a password, even as you deploy", "One log for paint"
		must(t, m.Learn(t.Context(), decisions(byVector, "We ship on Fridays", byBoth, byWords)))
		wantFound(t, m, "credentials", byVector, byBoth)
		wantFound(t, m, "log credentials", byBoth, byWords, byVector)

		_, err := m.Forget(t.Context(), []string{search(t, m, "hash")[0].ID})
		must(t, err)
		wantFound(t, m, "credentials", byBoth)
	})
}

func TestEachTextIsEmbeddedOnceForEachModel(t *testing.T) {
	onBothWithVectors(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		e, f, at := serveEmbedder(t), gittest.New(t), place(t)
		m := e.open(t, at, f.Open(), "")
		for range 2 {
			must(t, m.Learn(t.Context(), decisions("ship")))
		}
		must(t, m.Index(t.Context(), f.Commit(`printf '# A\npaint\n# B\nold\n' > a.md`)))
		edited := f.Commit(`printf '# A\npaint\n# B\nnew\n' > a.md`)
		must(t, m.Index(t.Context(), edited))
		e.wantCalls(t, "text-embedding-3-small: ship", "text-embedding-3-small: A\npaint | A > B\nold", "text-embedding-3-small: A > B\nnew")

		other := e.open(t, at, f.Open(), "org/other")
		wantFound(t, other, "colour")
		must(t, other.Index(t.Context(), edited))
		wantFound(t, other, "colour", "paint")
		e.wantCalls(t, "org/other: colour", "org/other: ship | A\npaint | A > B\nnew", "org/other: colour")
	})
}

func TestWordsStillAnswerWhenTheServerFails(t *testing.T) {
	onBothWithVectors(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		answer := func(status int, body string) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				fmt.Fprint(w, body)
			}
		}
		for name, lastErr := range map[string]http.HandlerFunc{
			"hangs up":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			"overloaded":   answer(503, "busy"),
			"wrong key":    answer(401, "{}"),
			"not JSON":     answer(200, "<html>"),
			"null":         answer(200, "null"),
			"no vector":    answer(200, `{"data": []}`),
			"empty vector": answer(200, `{"data": [{"embedding": []}]}`),
			"wrong index":  answer(200, `{"data": [{"index": 7, "embedding": [1]}]}`),
		} {
			t.Run(name, func(t *testing.T) {
				e, at := serveEmbedder(t), place(t)
				e.fail(lastErr)
				m := e.open(t, at, nil, "m")
				if err := m.Learn(t.Context(), decisions("Hash each password")); !errors.Is(err, memory.ErrKeywordsOnly) {
					t.Errorf("got %v", err)
				}
				if found, err := m.Search(t.Context(), "password", 5); len(found) != 1 || !errors.Is(err, memory.ErrKeywordsOnly) {
					t.Errorf("found %v, %v", found, err)
				}
				e.wantCalls(t, "m: Hash each password") // and no more, for a while

				e.fail(nil)
				m = e.open(t, at, nil, "m")
				must(t, m.Learn(t.Context(), decisions("Hash each password")))
				wantFound(t, m, "credentials", "Hash each password")
			})
		}
	})
}
