package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/symphony/symphony/internal/noise"
)

// The limits that keep a search quick, whatever the query and however large the memory.
const (
	maxQuery      = 4000 // bytes
	maxQueryWords = 64
	// maxMatches limits the entries that are scored, by dropping the most common words of the query. The
	// minQueryWords rarest words are always kept.
	maxMatches    = 1500
	minQueryWords = 2
	// minResults is the least number of entries that is asked of the keyword search and of the vector search.
	minResults = 50
)

// Search returns up to limit entries that match the query, with the best first. The query is free text. If
// the error is [ErrKeywordsOnly], the entries are still valid.
func (m *Memory) Search(ctx context.Context, query string, limit int) ([]Entry, error) {
	return m.search(ctx, query, limit, func(all []Entry) []Entry { return all })
}

// search is [Memory.Search] with a filter for the entries that are found by their words.
func (m *Memory) search(ctx context.Context, query string, limit int, filter func([]Entry) []Entry) ([]Entry, error) {
	found := []Entry{}
	if query = clip(query, maxQuery); query == "" || limit <= 0 || m.isEmpty() {
		return found, nil
	}
	err := m.withTables(ctx, "search the memory", func(db tables) error {
		words := queryWords(query)
		byWords, err := db.byWords(ctx, db, words[:min(len(words), maxQueryWords)], max(limit, minResults))
		if err != nil {
			return err
		}
		byVector, err := m.vectors.search(ctx, db, query, max(limit, minResults))
		if err == nil || errors.Is(err, ErrKeywordsOnly) {
			found = append(found, mergeRankings(filter(byWords), byVector)...)
			found = slices.DeleteFunc(found, func(e Entry) bool { return noise.HasKey(e.Text) })
		}
		return err
	})
	return found[:min(limit, len(found))], err
}

// mergeRankings merges result lists by reciprocal rank fusion, because their scores have no common scale.
func mergeRankings(rankings ...[]Entry) (fused []Entry) {
	const damping = 60
	score := map[string]float64{}
	for _, ranking := range rankings {
		for place, e := range ranking {
			if score[e.ID] == 0 {
				fused = append(fused, e)
			}
			score[e.ID] += 1 / float64(damping+place)
		}
	}
	slices.SortStableFunc(fused, func(a, b Entry) int { return cmp.Compare(score[b.ID], score[a.ID]) })
	return fused
}
