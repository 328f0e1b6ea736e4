package memory

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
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
// is [ErrWordsOnly], the entries are still good.
func (m *Memory) Search(ctx context.Context, query string, limit int) ([]Entry, error) {
	found := []Entry{}
	if query = clip(query, maxQuery); query == "" || limit <= 0 || m.blank() {
		return found, nil
	}
	err := m.use(ctx, "search the memory", func(db *sql.DB) error {
		byWords, err := searchWords(ctx, db, query, max(limit, shortlist))
		if err != nil {
			return err
		}
		byMeaning, err := m.meaning.search(ctx, db, query, max(limit, shortlist))
		if err == nil || errors.Is(err, ErrWordsOnly) {
			found = append(found, fuse(byWords, byMeaning)...)
		}
		return err
	})
	return found[:min(limit, len(found))], err
}

func searchWords(ctx context.Context, db *sql.DB, query string, limit int) ([]Entry, error) {
	phrases, err := tellingWords(ctx, db, query)
	if err != nil || len(phrases) == 0 {
		return nil, err
	}
	// An agent can read the docs for itself, but not what an earlier run learned.
	return selectEntries(ctx, db, `(SELECT rowid, bm25(words) AS score FROM words WHERE words MATCH ?1 ORDER BY score LIMIT 4 * ?2) AS hit
		JOIN entries ON n = hit.rowid
		ORDER BY score * CASE kind WHEN 'comment' THEN 0.8 WHEN 'doc' THEN 1 WHEN 'report' THEN 1.2 ELSE 1.5 END, time DESC, n
		LIMIT ?2`, strings.Join(phrases, " OR "), limit)
}

// tellingWords returns the rarest of a query's words, quoted for FTS5.
func tellingWords(ctx context.Context, db *sql.DB, query string) ([]string, error) {
	count, err := db.PrepareContext(ctx, `SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)`)
	if err != nil {
		return nil, err
	}
	defer count.Close()
	var phrases []string
	matches := map[string]int{}
	all := queryWords(query)
	for _, word := range all[:min(len(all), maxQueryWords)] {
		phrase, n := `"`+word+`"`, 0
		if err := count.QueryRowContext(ctx, phrase, maxMatches).Scan(&n); err != nil {
			return nil, err
		}
		if matches[phrase] = n; n > 0 {
			phrases = append(phrases, phrase)
		}
	}
	slices.SortStableFunc(phrases, func(a, b string) int { return matches[a] - matches[b] })
	total := 0
	for i, phrase := range phrases {
		if total += matches[phrase]; total > maxMatches && i >= fewWords {
			return phrases[:i], nil
		}
	}
	return phrases, nil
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
