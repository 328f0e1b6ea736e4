package store

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
)

var (
	created = run.Created{ID: "r", Goal: "goal", Base: "base"}
	opened  = run.Opened{
		Rules: run.Rules{
			Parallel: 2, ParallelGates: 2, Roles: map[string]run.Role{plan.DefaultRole: {Agent: "default"}},
			Budget: run.Budget{Usage: run.Usage{Tokens: 1000}, Time: document.Duration(time.Hour)},
		},
		Plan: &plan.Plan{Tasks: []plan.Task{{ID: "a", Goal: "a", Role: plan.DefaultRole}}},
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open stands for one process.
func open(t *testing.T, dir string) *Store {
	s := must(Open(t.Context(), dir))
	t.Cleanup(func() { s.Close() })
	return s
}

// work returns the first n jobs that an owner is given.
func work(t *testing.T, o *Owner, n int) map[run.JobID]bool {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var mu sync.Mutex
	jobs := map[run.JobID]bool{}
	if err := o.Work(ctx, func(id run.JobID) {
		mu.Lock()
		defer mu.Unlock()
		if jobs[id] = true; len(jobs) == n {
			cancel()
		}
	}); err != nil {
		t.Fatal(err)
	}
	return jobs
}

func TestFirstStartsDoNotRace(t *testing.T) {
	dir := t.TempDir() + "/my répo 项目?#"
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			if s, err := Open(t.Context(), dir); err != nil {
				t.Error(err)
			} else {
				s.Close()
			}
		})
	}
	starts.Wait()
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(s.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`))
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "upgrade Symphony") {
		t.Fatalf("got %v", err)
	}
	if got := must(column[int](t.Context(), s.db, `SELECT max(version_id) FROM goose_db_version`)); got[0] != 999 {
		t.Errorf("the version is now %d", got[0])
	}
}

func TestMigrationCutShortIsFinished(t *testing.T) {
	dir := t.TempDir()
	// River's tables are there, and ours are not.
	must(open(t, dir).db.Exec(`DROP TABLE webhooks; DROP TABLE cases; DROP TABLE cursors; DROP TABLE passes; DROP TABLE events; DROP TABLE runs;
		DELETE FROM goose_db_version WHERE version_id > 0`))
	must(open(t, dir).Log("r").Own(t.Context(), created, opened))
}

func TestEventsAndJobsAreStoredTogetherOrNotAtAll(t *testing.T) {
	s := open(t, t.TempDir())
	must(s.db.Exec(`CREATE TRIGGER full BEFORE INSERT ON river_job BEGIN SELECT RAISE(ABORT, 'disk is full'); END`))
	log := s.Log("r")
	if _, err := log.Own(t.Context(), created, opened); err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Fatalf("got %v", err)
	}
	if err := log.View(t.Context(), func(s *run.State) {
		if s.Seq != 0 {
			t.Errorf("the state kept %d events that the log lacks", s.Seq)
		}
	}); err != nil {
		t.Fatal(err)
	}
}

func TestSuccessorGetsTheJobsOfAnOwner(t *testing.T) {
	for name, fall := range map[string]func(*Owner){
		"dead": func(o *Owner) { o.lock.Close() },
		"frozen": func(o *Owner) {
			must(o.store.db.Exec(`UPDATE runs SET heartbeat = heartbeat - $1`, staleAfter.Milliseconds()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, ctx := t.TempDir(), t.Context()
			first := must(open(t, dir).Log("r").Own(ctx, created, opened))
			jobs := work(t, first, 2) // the base's gates, and the attempt

			elsewhere := open(t, dir).Log("r")
			if _, err := elsewhere.Own(ctx, created, opened); !errors.Is(err, ErrOwned) {
				t.Fatalf("a live run was taken: %v", err)
			}
			fall(first)
			for id := range work(t, must(elsewhere.Own(ctx, created, opened)), 2) {
				if !jobs[id] {
					t.Errorf("job %d is new", id)
				}
				if _, err := first.Post(ctx, run.JobDropped{Job: id}); !errors.Is(err, ErrDeposed) {
					t.Errorf("the old owner's outcome got %v", err)
				}
			}
		})
	}
}

func TestFollowerSeesEveryEventOnce(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	owner := must(open(t, dir).Log("r").Own(ctx, created, opened))
	const notices = page + 50
	go func() {
		for range notices {
			must(owner.Post(ctx, run.Notice{Text: "n"}))
		}
		owner.lock.Close()
	}()
	var last run.Event
	seen := 0
	for e, err := range open(t, dir).Log("r").Events(ctx, 0, true) {
		if err != nil || e.Seq != last.Seq+1 {
			t.Fatalf("event %d after %d: %v", e.Seq, last.Seq, err)
		}
		if last = e; e.Type() == "run.notice" {
			seen++
		}
	}
	if seen != notices || last.Type() != "run.abandoned" {
		t.Errorf("saw %d notices, and last %s", seen, last.Type())
	}
}
