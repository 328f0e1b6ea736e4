package codemap

import (
	"context"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/change"
)

// keptCommits is enough for a branch's head and the snapshots of a few agents.
const keptCommits = 12

// recent keeps what was made for the commits last asked about. The zero value
// is ready for use.
type recent[T any] struct {
	mu sync.Mutex
	// kept has the most recently used last.
	kept []made[T]
	// making is closed when the one build that may run at a time has ended.
	making chan struct{}
}

type made[T any] struct {
	commit change.Commit
	value  *T
}

// get returns the value for a commit. If need be it calls build with the value
// last used, or an empty one, to start from.
func (r *recent[T]) get(ctx context.Context, c change.Commit, build func(last *T) (*T, error)) (*T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		if i := slices.IndexFunc(r.kept, func(m made[T]) bool { return m.commit == c }); i >= 0 {
			found := r.kept[i]
			r.kept = append(slices.Delete(r.kept, i, i+1), found)
			return found.value, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		busy := r.making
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
	if len(r.kept) > 0 {
		value = r.kept[len(r.kept)-1].value
	}
	r.making = make(chan struct{})
	defer func() {
		close(r.making)
		r.making = nil
	}()
	var err error
	if r.unlocked(func() { value, err = build(value) }); err != nil {
		return nil, err
	}
	r.kept = append(slices.Delete(r.kept, 0, max(0, len(r.kept)+1-keptCommits)), made[T]{c, value})
	return value, nil
}

func (r *recent[T]) empty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.kept) == 0
}

func (r *recent[T]) unlocked(do func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	do()
}
