package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// The limits that keep a search quick, whatever the query and however large the memory.
const (
	maxQuery      = 4000 // bytes
	maxQueryWords = 64
	// maxMatches bounds the entries that are scored, by leaving out the commonest
	// words. The rarest few always count.
	maxMatches = 1500
	fewWords   = 2
	// shortlist is how many entries each way of searching puts forward, at least.
	shortlist = 50
)

// Search returns the entries that fit any text best, the best first. If the error
// is [ErrKeywordsOnly], the entries are still good.
func (m *Memory) Search(ctx context.Context, query string, limit int) ([]Entry, error) {
	found := []Entry{}
	if query = clip(query, maxQuery); query == "" || limit <= 0 || m.blank() {
		return found, nil
	}
	err := m.use(ctx, "search the memory", func(db tables) error {
		words := queryWords(query)
		byWords, err := db.byWords(ctx, db, words[:min(len(words), maxQueryWords)], max(limit, shortlist))
		if err != nil {
			return err
		}
		byMeaning, err := m.meaning.search(ctx, db, query, max(limit, shortlist))
		if err == nil || errors.Is(err, ErrKeywordsOnly) {
			found = append(found, fuse(byWords, byMeaning)...)
		}
		return err
	})
	return found[:min(limit, len(found))], err
}

// fuse merges rankings by reciprocal rank, since their scores have no common scale.
func fuse(rankings ...[]Entry) (fused []Entry) {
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
