package store

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/gofrs/flock"

	"github.com/symphony/symphony/internal/run"
)

// cachedRun is what this process knows about the run with one id. All [Log] values
// for that id share it.
type cachedRun struct {
	// held is the lock of this process's latest owner of the run. While the lock is held, the owner is alive.
	held  atomic.Pointer[flock.Flock]
	grown signal
	// live is state.Live, for readers that do not hold mu.
	live atomic.Bool

	// mu is taken before a database connection, never after.
	mu sync.Mutex
	// state is the log, folded. Each use first applies the events that other
	// processes have added, so the cost of a use does not grow with the log.
	state *run.State
	// created tells the cached run from a later run with the same id.
	created int64
	// presumed replaces state for readers while the death of the owner cannot be recorded.
	presumed *run.State
}

const (
	// keepUnused is how long a run stays in memory after its last lookup.
	keepUnused = time.Minute
	// maxStopped bounds how many runs that are not live stay in memory for that time.
	maxStopped = 64
)

// runCache keeps a run in memory while someone holds its [Log], and for a short
// time after each lookup, so that callers who poll pay only for new events.
type runCache struct {
	mu sync.Mutex
	// all finds every run that is still in memory, so one id never has two entries.
	all map[run.ID]weak.Pointer[cachedRun]
	// lastUsed keeps its keys from the garbage collector.
	lastUsed map[*cachedRun]time.Time
}

func newRunCache() *runCache {
	return &runCache{all: map[run.ID]weak.Pointer[cachedRun]{}, lastUsed: map[*cachedRun]time.Time{}}
}

// get returns the entry for an id, and adds an empty one if there is none.
func (c *runCache) get(id run.ID, now time.Time) *cachedRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.all[id].Value()
	if r == nil {
		r = &cachedRun{state: run.NewState()}
		c.all[id] = weak.Make(r)
		// The cleanup must not keep the cache, and through it the entry, alive.
		runtime.AddCleanup(r, func(c weak.Pointer[runCache]) { c.Value().forget(id) }, weak.Make(c))
	}
	_, kept := c.lastUsed[r]
	if c.lastUsed[r] = now; !kept {
		c.evictLocked(now)
	}
	return r
}

// peek returns the entry for an id, or nil. It does not count as a use.
func (c *runCache) peek(id run.ID) *cachedRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.all[id].Value()
}

// forget removes the id of an entry that has been collected. The cache may be nil.
func (c *runCache) forget(id run.ID) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all[id].Value() == nil {
		delete(c.all, id)
	}
}

// evict stops keeping the runs that are beyond [keepUnused] or [maxStopped].
func (c *runCache) evict(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictLocked(now)
}

func (c *runCache) evictLocked(now time.Time) {
	maps.DeleteFunc(c.lastUsed, func(_ *cachedRun, used time.Time) bool { return now.Sub(used) > keepUnused })
	stopped := slices.DeleteFunc(slices.Collect(maps.Keys(c.lastUsed)), func(r *cachedRun) bool { return r.live.Load() })
	slices.SortFunc(stopped, func(a, b *cachedRun) int { return c.lastUsed[a].Compare(c.lastUsed[b]) })
	for _, r := range stopped[:max(len(stopped)-maxStopped, 0)] {
		delete(c.lastUsed, r)
	}
}
