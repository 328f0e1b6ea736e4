package memory

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/symphony/symphony/internal/store/database"
)

// postgres searches keywords with PostgreSQL's full-text search, and vectors with pgvector.
type postgres struct{}

//go:embed postgres.sql
var postgresSchema string

func (postgres) migrate(ctx context.Context, db *database.DB, vectors bool) error {
	return db.Transact(ctx, "memory", func(ctx context.Context, tx database.Tx) error {
		lacks := func(table string) (bool, error) {
			return database.First[bool](ctx, tx, `SELECT to_regclass($1) IS NULL`, db.Schema()+"."+table)
		}
		blank, err := lacks("memory_format")
		if blank {
			err = database.Exec(ctx, tx, fmt.Sprintf("%s INSERT INTO memory_format VALUES (%d)", postgresSchema, format))
		}
		if err != nil {
			return err
		}
		found, err := database.First[int](ctx, tx, `SELECT format FROM memory_format`)
		if err = cmp.Or(err, validateFormat(found)); err != nil || !vectors {
			return err
		}
		if blank, err = lacks("vectors"); !blank {
			return err
		}
		// The extension belongs to the whole database, so the lock is database-wide too. The column has no
		// fixed dimension, so it fits any model.
		err = database.Exec(ctx, tx, `SELECT pg_advisory_xact_lock(hashtext('pgvector')); CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
			CREATE TABLE vectors (model TEXT NOT NULL, id TEXT NOT NULL, vector vector NOT NULL, PRIMARY KEY (model, id))`)
		if err != nil {
			return fmt.Errorf("memory.embeddings needs pgvector: install it, and run `CREATE EXTENSION vector` as a superuser: %w", err)
		}
		return nil
	})
}

var accents = regexp.MustCompile(`[\x{300}-\x{36f}]`)

// unaccented joins words and removes their accents, as SQLite's FTS5 does by itself.
func unaccented(words []string) string {
	return norm.NFC.String(accents.ReplaceAllString(norm.NFD.String(strings.Join(words, " ")), ""))
}

// insert uses a single statement, because each statement costs a network round trip.
func (postgres) insert(ctx context.Context, tx database.Tx, entries []Entry) error {
	type row struct {
		Entry
		Millis int64  `json:"millis"`
		Words  string `json:"words"`
	}
	rows := make([]row, len(entries))
	for i, e := range entries {
		rows[i] = row{e, max(e.Time.UnixMilli(), 0), unaccented(indexWords(e.File + " " + e.Title + " " + e.Text))}
	}
	list, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return database.Exec(ctx, tx, `INSERT INTO entries (id, kind, title, text, run, task, time, file, line, words)
		SELECT id, kind, coalesce(title, ''), text, coalesce(run, ''), coalesce(task, ''), millis, coalesce(file, ''), coalesce(line, 0), to_tsvector('english', words)
		FROM json_to_recordset($1) AS given (id text, kind text, title text, text text, run text, task text, millis bigint, file text, line integer, words text)
		WHERE id NOT IN (SELECT id FROM forgotten) ON CONFLICT DO NOTHING`, string(list))
}

// byWords weights each word by its rarity, which ts_rank does not do.
func (postgres) byWords(ctx context.Context, q database.Querier, words []string, limit int) ([]Entry, error) {
	return selectEntries(ctx, q, `(
		WITH counted AS MATERIALIZED (
			SELECT word, (SELECT count(*) FROM (SELECT FROM entries WHERE words @@ word LIMIT $2) AS found) AS matches
			FROM (SELECT DISTINCT plainto_tsquery('english', given) AS word FROM string_to_table($1, ' ') AS given) AS stemmed
		), rarest AS (
			SELECT word, matches, row_number() OVER line AS place, sum(matches) OVER line AS total
			FROM counted WHERE matches > 0 WINDOW line AS (ORDER BY matches, word)
		)
		SELECT n, sum(ln(1 + $2::float / matches) * ts_rank(words, word, 1)) AS score
		FROM rarest JOIN entries ON words @@ word WHERE total <= $2 OR place <= $3 GROUP BY n
	) AS hit JOIN entries USING (n) ORDER BY score * `+weight+` DESC, time DESC, n LIMIT $4`, unaccented(words), maxMatches, minQueryWords, limit)
}

func (postgres) addVector(ctx context.Context, tx database.Tx, modelKey, id string, vector []float64) error {
	return database.Exec(ctx, tx, `INSERT INTO vectors VALUES ($1, $2, $3::float8[]::vector) ON CONFLICT DO NOTHING`, modelKey, id, vector)
}

// byVector needs no index, because there are at most [maxVectors] vectors.
func (postgres) byVector(ctx context.Context, q database.Querier, modelKey string, vector []float64, limit int) ([]Entry, error) {
	return selectEntries(ctx, q, `(
		SELECT id, CASE WHEN vector_dims(vector) = $3 THEN vector <=> $2::float8[]::vector END AS distance FROM vectors WHERE model = $1
	) AS near JOIN entries USING (id) WHERE distance <= $4 ORDER BY distance, id LIMIT $5`, modelKey, vector, len(vector), 1-minSimilarity, limit)
}
