package codemap

import (
	"context"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/change"
)

// maxCachedCommits is enough for a branch's head and the snapshots of a few agents.
const maxCachedCommits = 12

// commitCache keeps what was made for the commits last asked about. The zero value
// is ready for use.
type commitCache[T any] struct {
	mu sync.Mutex
	// entries has the most recently used last.
	entries []cacheEntry[T]
	// building is closed when the one build that may run at a time has ended.
	building chan struct{}
}

type cacheEntry[T any] struct {
	commit change.Commit
	value  *T
}

// get returns the value for a commit. If need be it calls build with the value
// last used, or an empty one, to start from.
func (r *commitCache[T]) get(ctx context.Context, c change.Commit, build func(last *T) (*T, error)) (*T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		if i := slices.IndexFunc(r.entries, func(m cacheEntry[T]) bool { return m.commit == c }); i >= 0 {
			found := r.entries[i]
			r.entries = append(slices.Delete(r.entries, i, i+1), found)
			return found.value, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		busy := r.building
		if busy == nil {
			break
		}
		r.unlocked(func() {
			select {
			case <-busy:
			case <-ctx.Done():
			}
		})
	}

	value := new(T)
	if len(r.entries) > 0 {
		value = r.entries[len(r.entries)-1].value
	}
	r.building = make(chan struct{})
	defer func() {
		close(r.building)
		r.building = nil
	}()
	var err error
	if r.unlocked(func() { value, err = build(value) }); err != nil {
		return nil, err
	}
	r.entries = append(slices.Delete(r.entries, 0, max(0, len(r.entries)+1-maxCachedCommits)), cacheEntry[T]{c, value})
	return value, nil
}

func (r *commitCache[T]) empty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries) == 0
}

func (r *commitCache[T]) unlocked(do func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	do()
}
