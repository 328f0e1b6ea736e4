package delivery

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func newWorkItem(key string, id run.ID) WorkItem {
	return WorkItem{Key: key, Open: true, Run: id, Salt: rand.Text()}
}

// lockItem waits until nothing else works on the work item with that key.
func (r *Reconciler) lockItem(ctx context.Context, key string) (unlock func(), err error) {
	defer slow.Step(ctx, "waiting for other work on "+key)()
	return r.Store.Lock(ctx, key)
}

// loadItem returns the work item with that key, or the zero WorkItem if there is none.
func (r *Reconciler) loadItem(ctx context.Context, key string) (item WorkItem, err error) {
	record, err := r.Store.WorkItem(ctx, key)
	if record != nil {
		err = json.Unmarshal(record, &item)
	}
	return item, err
}

// loadCurrentItem is loadItem, but it treats the item of a pruned run as missing.
// A new run with the same id must not inherit that item's branch and pull request.
func (r *Reconciler) loadCurrentItem(ctx context.Context, key string) (WorkItem, error) {
	item, err := r.loadItem(ctx, key)
	if err != nil || item.Run == "" {
		return item, err
	}
	v, err := r.readRun(ctx, item.Run)
	if err == nil && item.outlivedItsRun(v) {
		return WorkItem{}, nil
	}
	return item, err
}

func (r *Reconciler) saveItem(ctx context.Context, item WorkItem) error {
	record, err := json.Marshal(item)
	if err != nil {
		return err
	}
	// A step that has had its effect must be recorded, even during shutdown.
	return r.Store.SaveWorkItem(context.WithoutCancel(ctx), item.Key, item.Open, record)
}

func (r *Reconciler) openItems(ctx context.Context) ([]WorkItem, error) {
	return decodeItems(r.Store.OpenWorkItems(ctx))
}

// RunsInUse lists the runs that delivery may still need, so they must not be pruned: those of open work
// items, and those of tickets that may be reopened.
func RunsInUse(ctx context.Context, s *store.Store) (ids []run.ID, err error) {
	items, err := decodeItems(s.WorkItems(ctx))
	for _, item := range items {
		if item.Open || !item.Finished && item.Ticket != (Ref{}) {
			ids = append(ids, item.Run)
		}
	}
	return ids, err
}

// HasPullRequest reports whether a run has a pull request that is not known to be closed, or is to get one.
func HasPullRequest(ctx context.Context, s *store.Store, id run.ID) (bool, error) {
	items, err := decodeItems(s.OpenWorkItems(ctx))
	return slices.ContainsFunc(items, func(item WorkItem) bool { return item.Run == id && !item.Finished }), err
}

func decodeItems(records [][]byte, err error) ([]WorkItem, error) {
	items := make([]WorkItem, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = json.Unmarshal(records[i], &items[i])
	}
	return items, err
}

// unusedRunID returns stem, with a number added if a run or a local branch already has that id.
func (r *Reconciler) unusedRunID(ctx context.Context, stem string) (run.ID, error) {
	for n, id := 2, run.ID(stem); ; n, id = n+1, run.ID(fmt.Sprintf("%s-%d", stem, n)) {
		status, err := r.Store.Log(id).Status(ctx)
		if err != nil {
			return "", err
		}
		if tip, err := r.Repo.Ref(ctx, "refs/heads/"+id.Branch()); err != nil || status.ID == "" && tip == "" {
			return id, err
		}
	}
}
