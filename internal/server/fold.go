package server

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/symphony/symphony/internal/panics"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// maxFolds is how many runs' folds stay in memory.
const maxFolds = 8

type recorder interface{ Record(run.Event) }

// folds caches a value that is built from a run's events, for the runs that were requested last. A page that
// refreshes then pays only for the new events.
type folds[T recorder] struct {
	begin func() T

	mu     sync.Mutex
	recent []*fold[T] // the latest last
}

type fold[T recorder] struct {
	key store.Key

	mu    sync.Mutex
	seq   int64
	value T
}

// with calls read with the value for all the log's events, which read must not keep. The log must come from
// [store.Store.Find].
func (fs *folds[T]) with(ctx context.Context, log *store.Log, read func(T)) error {
	f := fs.of(log.Key())
	f.mu.Lock()
	defer f.mu.Unlock()
	// A page asks for a run's state too. For a long log, the two are folded side by side, and the state then tells
	// whether the log is damaged or has been pruned.
	folded := panics.Catch(func() error { return f.catchUp(ctx, log) })
	if panics.Is(folded) { // The event may have changed a part of the value.
		f.seq, f.value = 0, fs.begin()
	}
	if err := cmp.Or(log.Check(ctx), folded); err != nil {
		return err
	}
	read(f.value)
	return nil
}

func (f *fold[T]) catchUp(ctx context.Context, log *store.Log) error {
	for e, err := range log.Unchecked(ctx, f.seq) {
		if err != nil {
			return err
		}
		f.value.Record(e)
		f.seq = e.Seq
	}
	return nil
}

func (fs *folds[T]) of(key store.Key) (f *fold[T]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if i := slices.IndexFunc(fs.recent, func(f *fold[T]) bool { return f.key == key }); i >= 0 {
		f = fs.recent[i]
		fs.recent = slices.Delete(fs.recent, i, i+1)
	} else {
		f = &fold[T]{key: key, value: fs.begin()}
		fs.recent = slices.Delete(fs.recent, 0, max(len(fs.recent)+1-maxFolds, 0))
	}
	fs.recent = append(fs.recent, f)
	return f
}
