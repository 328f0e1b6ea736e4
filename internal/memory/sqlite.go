package memory

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/store/database"
)

// sqlite searches keywords with FTS5, and compares vectors in Go.
type sqlite struct{}

//go:embed sqlite.sql
var sqliteSchema string

func (sqlite) migrate(ctx context.Context, db *database.DB, _ bool) error {
	const version = `PRAGMA user_version`
	if found, err := database.First[int](ctx, db, version); found > 0 || err != nil {
		return cmp.Or(err, validateFormat(found))
	}
	return db.Transact(ctx, "", func(ctx context.Context, tx database.Tx) error {
		if found, err := database.First[int](ctx, tx, version); found > 0 || err != nil {
			return err // Another process has created the tables meanwhile.
		}
		return database.Exec(ctx, tx, fmt.Sprintf("%s %s = %d", sqliteSchema, version, format))
	})
}

func (sqlite) insert(ctx context.Context, tx database.Tx, entries []Entry) error {
	addEntry, err := tx.SQL.PrepareContext(ctx, `INSERT OR IGNORE INTO entries (id, kind, title, text, run, task, time, file, line)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE id = ?1)`)
	if err != nil {
		return err
	}
	defer addEntry.Close()
	// Insert all entries before any words, because FTS5 flushes its buffer whenever another statement runs.
	added := make([]int64, len(entries))
	for i, e := range entries {
		result, err := addEntry.ExecContext(ctx, e.ID, e.Kind, e.Title, e.Text, e.Run, e.Task, max(e.Time.UnixMilli(), 0), e.File, e.Line)
		if err != nil {
			return err
		}
		if n, _ := result.RowsAffected(); n > 0 { // Neither call fails on SQLite.
			added[i], _ = result.LastInsertId()
		}
	}
	addWords, err := tx.SQL.PrepareContext(ctx, `INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer addWords.Close()
	for i, e := range entries {
		if added[i] == 0 {
			continue
		}
		if _, err := addWords.ExecContext(ctx, added[i], strings.Join(indexWords(e.File+" "+e.Title), " "), strings.Join(indexWords(e.Text), " ")); err != nil {
			return err
		}
	}
	return nil
}

func (sqlite) byWords(ctx context.Context, q database.Querier, words []string, limit int) ([]Entry, error) {
	phrases, err := rarestPhrases(ctx, q, words)
	if err != nil || len(phrases) == 0 {
		return nil, err
	}
	return selectEntries(ctx, q, `(SELECT rowid, bm25(words) AS score FROM words WHERE words MATCH $1 ORDER BY score LIMIT 4 * $2) AS hit
		JOIN entries ON n = hit.rowid ORDER BY score * `+weight+`, time DESC, n LIMIT $2`, strings.Join(phrases, " OR "), limit)
}

// rarestPhrases returns the rarest of a query's words, quoted for FTS5.
func rarestPhrases(ctx context.Context, q database.Querier, words []string) ([]string, error) {
	var phrases []string
	matches := map[string]int{}
	for _, word := range words {
		phrase := `"` + word + `"`
		n, err := database.First[int](ctx, q, `SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH $1 LIMIT $2)`, phrase, maxMatches)
		if err != nil {
			return nil, err
		}
		if matches[phrase] = n; n > 0 {
			phrases = append(phrases, phrase)
		}
	}
	slices.SortStableFunc(phrases, func(a, b string) int { return matches[a] - matches[b] })
	total := 0
	for i, phrase := range phrases {
		if total += matches[phrase]; total > maxMatches && i >= minQueryWords {
			return phrases[:i], nil
		}
	}
	return phrases, nil
}

func (sqlite) addVector(ctx context.Context, tx database.Tx, modelKey, id string, vector []float64) error {
	return database.Exec(ctx, tx, `INSERT OR REPLACE INTO vectors VALUES ($1, $2, $3)`, modelKey, id, pack(vector))
}

func (sqlite) byVector(ctx context.Context, q database.Querier, modelKey string, vector []float64, limit int) ([]Entry, error) {
	wanted, near := pack(vector), map[string]float64{}
	ids, err := database.Select(ctx, q, func(row *sql.Rows, id *string) error {
		var vector sql.RawBytes
		err := row.Scan(id, &vector)
		near[*id] = similarity(wanted, vector)
		return err
	}, `SELECT id, vector FROM vectors WHERE model = $1`, modelKey)
	if ids = slices.DeleteFunc(ids, func(id string) bool { return near[id] < minSimilarity }); err != nil || len(ids) == 0 {
		return nil, err
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(cmp.Compare(near[b], near[a]), cmp.Compare(a, b)) })
	list, err := json.Marshal(ids[:min(limit, len(ids))])
	if err != nil {
		return nil, err
	}
	return selectEntries(ctx, q, `(SELECT key, value FROM json_each($1)) JOIN entries ON id = value ORDER BY key`, string(list))
}

// pack quantises a vector to one signed byte for each dimension. It keeps the direction but not the length.
func pack(vector []float64) []byte {
	largest := math.SmallestNonzeroFloat64
	for _, x := range vector {
		largest = max(largest, math.Abs(x))
	}
	packed := make([]byte, len(vector))
	for i, x := range vector {
		packed[i] = byte(int8(math.Round(x / largest * math.MaxInt8)))
	}
	return packed
}

// similarity returns the cosine of two packed vectors, or zero if their lengths differ.
func similarity(a, b []byte) float64 {
	if len(a) != len(b) {
		return 0
	}
	var ab, aa, bb int
	for i := range a {
		x, y := int(int8(a[i])), int(int8(b[i]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float64(ab) / max(math.Sqrt(float64(aa)*float64(bb)), 1)
}
