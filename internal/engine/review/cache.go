package review

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// How many answers of each kind a cache holds.
const (
	maxChanges = 64
	maxLines   = 8192
)

// Cache keeps recent answers, because a page asks for the same change every second. The zero value is ready, and
// safe for concurrent use.
type Cache struct {
	files      table[change.Change, []git.ChangedFile]
	learned    table[change.Change, struct{}]
	placements table[[sha256.Size]byte, []int]
	lines      table[blobLine, int]
	snapshots  table[string, snapshot]
}

// table forgets all its entries when it is full.
type table[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	sync.Mutex
	value V
	known bool
}

// lock returns the entry for a key. The caller must unlock it.
func (t *table[K, V]) lock(key K, limit int) *entry[V] {
	t.mu.Lock()
	e := t.entries[key]
	if e == nil {
		if t.entries == nil || len(t.entries) >= limit {
			t.entries = map[K]*entry[V]{}
		}
		e = new(entry[V])
		t.entries[key] = e
	}
	t.mu.Unlock()
	e.Lock()
	return e
}

// get calls compute unless the value is known. Callers with the same key wait for one another. An error is not kept.
func (t *table[K, V]) get(key K, limit int, compute func() (V, error)) (_ V, err error) {
	e := t.lock(key, limit)
	defer e.Unlock()
	if !e.known {
		e.value, err = compute()
		e.known = err == nil
	}
	return e.value, err
}

// A snapshot is reused for minReuse, or for reuseFactor times as long as it took. So open pages cost an agent at
// most a twentieth of a processor.
const (
	minReuse    = 2 * time.Second
	reuseFactor = 20
)

type snapshot struct {
	work    change.Change
	expires time.Time
}

// Snapshot returns the work in a folder that someone is editing. It calls take only now and then, and returns the
// same commits for as long as the files stay the same. name identifies the folder.
func (r Reader) Snapshot(ctx context.Context, name string, take func() (change.Change, error)) (change.Change, error) {
	e := r.Cache.snapshots.lock(name, maxChanges)
	defer e.Unlock()
	began, last := time.Now(), e.value.work
	if began.Before(e.value.expires) {
		return last, nil
	}
	work, err := take()
	if err != nil || work.After == "" {
		return work, err
	}
	if last.Before == work.Before {
		if differing, err := r.Repo.Changed(ctx, change.Change{Before: last.After, After: work.After}); err == nil && len(differing) == 0 {
			work = last
		}
	}
	e.value = snapshot{work, time.Now().Add(max(minReuse, reuseFactor*time.Since(began)))}
	return work, nil
}
