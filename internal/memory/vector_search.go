package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/model"
	"github.com/symphony/symphony/internal/store/database"
)

// ErrKeywordsOnly means that an operation succeeded, except for the part that needs the embeddings model.
var ErrKeywordsOnly = errors.New("memory is searched by words only, since memory.embeddings cannot be used")

const (
	defaultModel = "text-embedding-3-small"
	// maxVectors limits how many entries are embedded, which limits both the cost and what one search reads.
	maxVectors = 5000
	embedBatch = 64
	// minSimilarity is the least cosine similarity of a result, so that a query that is near nothing finds
	// nothing.
	minSimilarity = 0.2

	// shortWait is the timeout for a call that a person or an agent is waiting for.
	shortWait = 5 * time.Second
	longWait  = 2 * time.Minute
	// retryAfter is how long the server is left alone after a failure, so that each brief does not wait for
	// it again.
	retryAfter = time.Minute
)

// vectorSearch embeds entries and searches them by similarity. A nil vectorSearch does nothing and finds
// nothing.
type vectorSearch struct {
	config model.Config

	mu       sync.Mutex
	lastErr  error
	failedAt time.Time
}

func newVectorSearch(cfg config.Embeddings, environ []string) *vectorSearch {
	name := "openai/" + strings.TrimPrefix(cmp.Or(cfg.Model, defaultModel), "openai/")
	return &vectorSearch{config: model.Config{Model: name, URL: strings.TrimSuffix(strings.TrimRight(cfg.URL, "/"), "/embeddings"), Environ: environ, NamedEnv: cfg.Env}}
}

// modelKey identifies the model and its server. Only vectors with the same key can be compared.
func (m *vectorSearch) modelKey() string { return m.config.Model + " " + m.config.URL }

func (m *vectorSearch) embed(ctx context.Context, texts []string, wait time.Duration) ([][]float64, error) {
	m.mu.Lock()
	lastErr, recent := m.lastErr, time.Since(m.failedAt) < retryAfter
	m.mu.Unlock()
	if recent {
		return nil, lastErr
	}
	vectors, err := m.call(ctx, texts, wait)
	if err == nil || ctx.Err() != nil {
		return vectors, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastErr, m.failedAt = fmt.Errorf("%w: %w", ErrKeywordsOnly, err), time.Now()
	return nil, m.lastErr
}

func (m *vectorSearch) call(ctx context.Context, texts []string, wait time.Duration) ([][]float64, error) {
	cfg := m.config
	cfg.Silence = wait
	embedder, err := model.New(cfg)
	if err != nil {
		return nil, err
	}
	return embedder.Embed(ctx, texts)
}

// byEmbeddingPriority selects the first $2 entries, in the order in which they get vectors.
const byEmbeddingPriority = `SELECT n FROM entries ORDER BY learned DESC, kind = 'comment', time DESC, file, line LIMIT $2`

// embedMissing embeds the entries that have no vector yet. It considers only the first entries by priority,
// as many as first.
func (m *vectorSearch) embedMissing(ctx context.Context, db tables, first int, wait time.Duration) error {
	if m == nil {
		return nil
	}
	lacking, err := selectEntries(ctx, db, `(`+byEmbeddingPriority+`) AS worth JOIN entries USING (n)
		WHERE id NOT IN (SELECT id FROM vectors WHERE model = $1) ORDER BY learned DESC`, m.modelKey(), first)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(lacking, embedBatch) {
		texts := make([]string, len(batch))
		for i, e := range batch {
			texts[i] = strings.TrimSpace(e.Title + "\n" + e.Text)
		}
		vectors, err := m.embed(ctx, texts, wait)
		if err != nil {
			return err
		}
		err = db.transact(ctx, func(ctx context.Context, tx database.Tx) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = db.addVector(ctx, tx, m.modelKey(), batch[i].ID, vectors[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prune deletes the vectors of other models, of deleted entries, and of entries beyond the first maxVectors.
func (m *vectorSearch) prune(ctx context.Context, db tables) error {
	if m == nil {
		return nil
	}
	return database.Exec(ctx, db, `DELETE FROM vectors WHERE model != $1 OR id NOT IN (SELECT id FROM (`+byEmbeddingPriority+`) AS worth JOIN entries USING (n))`,
		m.modelKey(), maxVectors)
}

func (m *vectorSearch) search(ctx context.Context, db tables, query string, limit int) ([]Entry, error) {
	if m == nil {
		return nil, nil
	}
	vectors, err := m.embed(ctx, []string{clip(query, maxText)}, shortWait)
	if err != nil {
		return nil, err
	}
	return db.byVector(ctx, db, m.modelKey(), vectors[0], limit)
}
