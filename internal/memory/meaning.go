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

// ErrKeywordsOnly says that all was done but the part that needs the embeddings model.
var ErrKeywordsOnly = errors.New("memory is searched by words only, since memory.embeddings cannot be used")

const (
	defaultModel = "text-embedding-3-small"
	// maxVectors bounds what is paid for, and what one search reads.
	maxVectors = 5000
	embedBatch = 64
	// minSimilarity keeps out the nearest entries when none is near.
	minSimilarity = 0.2

	// shortWait is for a call that somebody waits for.
	shortWait = 5 * time.Second
	longWait  = 2 * time.Minute
	// restFor spares each brief the wait for a server that has just failed.
	restFor = time.Minute
)

// meaning is search by embeddings. Nil does nothing, and finds nothing.
type meaning struct {
	config model.Config

	mu       sync.Mutex
	fault    error
	faultyAt time.Time
}

func newMeaning(cfg config.Embeddings, environ []string) *meaning {
	name := "openai/" + strings.TrimPrefix(cmp.Or(cfg.Model, defaultModel), "openai/")
	return &meaning{config: model.Config{Model: name, URL: strings.TrimSuffix(strings.TrimRight(cfg.URL, "/"), "/embeddings"), Environ: environ, NamedEnv: cfg.Env}}
}

// space names the vectors that can be compared with one another.
func (m *meaning) space() string { return m.config.Model + " " + m.config.URL }

func (m *meaning) embed(ctx context.Context, texts []string, wait time.Duration) ([][]float64, error) {
	m.mu.Lock()
	fault, recent := m.fault, time.Since(m.faultyAt) < restFor
	m.mu.Unlock()
	if recent {
		return nil, fault
	}
	vectors, err := m.call(ctx, texts, wait)
	if err == nil || ctx.Err() != nil {
		return vectors, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault, m.faultyAt = fmt.Errorf("%w: %w", ErrKeywordsOnly, err), time.Now()
	return nil, m.fault
}

func (m *meaning) call(ctx context.Context, texts []string, wait time.Duration) ([][]float64, error) {
	cfg := m.config
	cfg.Silence = wait
	embedder, err := model.New(cfg)
	if err != nil {
		return nil, err
	}
	return embedder.Embed(ctx, texts)
}

// worthVectors selects entries in the order in which they get vectors.
const worthVectors = `SELECT n FROM entries ORDER BY learned DESC, kind = 'comment', time DESC, file, line LIMIT $2`

// catchUp embeds those of the first entries that have no vector yet.
func (m *meaning) catchUp(ctx context.Context, db tables, first int, wait time.Duration) error {
	if m == nil {
		return nil
	}
	lacking, err := selectEntries(ctx, db, `(`+worthVectors+`) AS worth JOIN entries USING (n)
		WHERE id NOT IN (SELECT id FROM vectors WHERE model = $1) ORDER BY learned DESC`, m.space(), first)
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
				err = db.addVector(ctx, tx, m.space(), batch[i].ID, vectors[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// prune drops the vectors of other models, and of entries that are gone or too far down.
func (m *meaning) prune(ctx context.Context, db tables) error {
	if m == nil {
		return nil
	}
	return database.Exec(ctx, db, `DELETE FROM vectors WHERE model != $1 OR id NOT IN (SELECT id FROM (`+worthVectors+`) AS worth JOIN entries USING (n))`,
		m.space(), maxVectors)
}

func (m *meaning) search(ctx context.Context, db tables, query string, limit int) ([]Entry, error) {
	if m == nil {
		return nil, nil
	}
	vectors, err := m.embed(ctx, []string{clip(query, maxText)}, shortWait)
	if err != nil {
		return nil, err
	}
	return db.byVector(ctx, db, m.space(), vectors[0], limit)
}
