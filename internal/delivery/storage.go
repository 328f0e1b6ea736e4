package delivery

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

func newWorkItem(key string, id run.ID) WorkItem {
	return WorkItem{Key: key, Open: true, Run: id, Salt: rand.Text()}
}

// loadItem returns the work item with that key, or the zero WorkItem if there is none.
func (d *Reconciler) loadItem(ctx context.Context, key string) (c WorkItem, err error) {
	record, err := d.Store.WorkItem(ctx, key)
	if record != nil {
		err = json.Unmarshal(record, &c)
	}
	return c, err
}

// loadCurrentItem is loadItem, but it treats the item of a pruned run as missing.
// A new run with the same id must not inherit that item's branch and pull request.
func (d *Reconciler) loadCurrentItem(ctx context.Context, key string) (WorkItem, error) {
	c, err := d.loadItem(ctx, key)
	if err != nil || c.Run == "" {
		return c, err
	}
	v, err := d.readRun(ctx, c.Run)
	if err == nil && c.outlivedItsRun(v) {
		return WorkItem{}, nil
	}
	return c, err
}

func (d *Reconciler) saveItem(ctx context.Context, c WorkItem) error {
	record, err := json.Marshal(c)
	if err != nil {
		return err
	}
	// A step that has had its effect must be recorded, even during shutdown.
	return d.Store.SaveWorkItem(context.WithoutCancel(ctx), c.Key, c.Open, record)
}

func (d *Reconciler) openItems(ctx context.Context) ([]WorkItem, error) {
	return decodeItems(d.Store.OpenWorkItems(ctx))
}

// RunsInUse lists the runs that delivery may still need, so they must not be pruned: those of open work
// items, and those of tickets that may be reopened.
func RunsInUse(ctx context.Context, s *store.Store) (ids []run.ID, err error) {
	items, err := decodeItems(s.WorkItems(ctx))
	for _, c := range items {
		if c.Open || !c.Finished && c.Ticket != (Ref{}) {
			ids = append(ids, c.Run)
		}
	}
	return ids, err
}

func decodeItems(records [][]byte, err error) ([]WorkItem, error) {
	items := make([]WorkItem, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = json.Unmarshal(records[i], &items[i])
	}
	return items, err
}

// unusedRunID returns stem, with a number added if a run or a local branch already has that id.
func (d *Reconciler) unusedRunID(ctx context.Context, stem string) (run.ID, error) {
	for n, id := 2, run.ID(stem); ; n, id = n+1, run.ID(fmt.Sprintf("%s-%d", stem, n)) {
		status, err := d.Store.Log(id).Status(ctx)
		if err != nil {
			return "", err
		}
		if tip, err := d.Repo.Ref(ctx, "refs/heads/"+id.Branch()); err != nil || status.ID == "" && tip == "" {
			return id, err
		}
	}
}
