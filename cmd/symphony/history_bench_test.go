package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/run"
)

// BenchmarkHistory measures what finished runs cost a server with default settings:
// its memory and processor share while idle, and the time of the first page of runs.
// It also times `symphony status`. The runs begin without summaries, as in a store
// of an earlier release, and the measured server is the one that makes them.
func BenchmarkHistory(b *testing.B) {
	if _, err := os.Stat("/proc/self/task"); err != nil {
		b.Skip("this benchmark reads /proc")
	}
	const tasks, events, idleFor = 8, 240, 20 * time.Second
	log := longLog(b, tasks, events)
	for _, runs := range []int{300, 3000} {
		b.Run(fmt.Sprint("runs=", runs), func(b *testing.B) {
			w := newWorkbench(b)
			w.insertCopies(b, log, runs)
			began := time.Now()
			s := w.serve(b)
			for w.count(b, `SELECT count(*) FROM summaries WHERE format = 0`) > 0 {
				time.Sleep(100 * time.Millisecond)
			}
			summarized := time.Since(began)

			time.Sleep(5 * time.Second) // The server finishes its start.
			before := processorTime(b, s.Process.Pid)
			time.Sleep(idleFor)
			share, resident := float64(processorTime(b, s.Process.Pid)-before)/float64(idleFor), residentMB(s.Process.Pid)

			_, anonymous, _ := strings.Cut(readText(fmt.Sprintf("/proc/%d/status", s.Process.Pid)), "RssAnon:")
			var anonymousKiB float64
			_, _ = fmt.Sscan(anonymous, &anonymousKiB)

			var pages, lists []time.Duration
			for b.Loop() {
				for range 50 {
					began := time.Now()
					_, _, page := s.do(s.request("GET /api/runs?limit=50", ""))
					if pages = append(pages, time.Since(began)); strings.Count(page, `"state":"done"`) != 50 {
						b.Fatalf("the first page is %s", page)
					}
				}
				began := time.Now()
				table := w.run(b, "symphony", "status")
				if lists = append(lists, time.Since(began)); strings.Count(table, " done ") != runs {
					b.Fatalf("the table of runs is\n%s", table)
				}
			}
			reportTimes(b, "first-page", pages)
			reportTimes(b, "status", lists)
			b.ReportMetric(resident, "idle-rss-MB")
			b.ReportMetric(anonymousKiB*1024/1e6, "idle-anon-MB") // The rest is pages of the program's file.
			b.ReportMetric(100*share, "idle-cpu-%")
			b.ReportMetric(summarized.Seconds(), "upgrade-s")
			b.ReportMetric(float64(len(log)), "events/run")
		})
	}
}

func (w workbench) openDatabase(b testing.TB) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(w.dir, ".git", "symphony", "symphony.db")+"?_pragma=busy_timeout(30000)")
	if err != nil {
		b.Fatal(err)
	}
	return db
}

func (w workbench) count(b *testing.B, query string) (n int) {
	db := w.openDatabase(b)
	defer db.Close()
	if err := db.QueryRowContext(b.Context(), query).Scan(&n); err != nil {
		b.Fatal(err)
	}
	return n
}

// insertCopies stores a log from [longLog] as that many runs.
func (w workbench) insertCopies(b testing.TB, log []run.Event, runs int) {
	w.insert(b, log)
	db := w.openDatabase(b)
	defer db.Close()
	if _, err := db.ExecContext(b.Context(), `WITH RECURSIVE copy(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copy WHERE n < $1)
		INSERT INTO runs (id, created) SELECT 'run-' || n, n FROM copy;
		INSERT INTO events (run, seq, event) SELECT id, seq, replace(event, '"id":"long"', '"id":"' || id || '"')
		FROM runs CROSS JOIN events WHERE run = 'long' AND id LIKE 'run-%'`, runs); err != nil {
		b.Fatal(err)
	}
}

// processorTime sums the threads' times, which the kernel counts in nanoseconds.
// The time of the whole process comes in ticks of 10 ms, which is too coarse.
func processorTime(b *testing.B, pid int) (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var ran time.Duration
		text, _ := os.ReadFile(path) // A thread may have ended.
		_, _ = fmt.Sscan(string(text), &ran)
		sum += ran
	}
	if sum == 0 {
		b.Skip("this kernel keeps no scheduler statistics")
	}
	return sum
}
