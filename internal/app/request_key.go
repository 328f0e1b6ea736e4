package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// startOnce answers a request that has a key. The first such request creates a run, and a repeat only finds it.
func (h *Host) startOnce(ctx context.Context, r Request) (run.ID, error) {
	if id, err := h.findRepeated(ctx, r); id != "" || err != nil {
		return id, err
	}
	id, err := h.start(ctx, r, "")
	if err == nil {
		return id, nil
	}
	// The cause may be a repeat that came at the same moment, and has created the run.
	if id, findErr := h.findRepeated(ctx, r); id != "" {
		return id, findErr
	}
	return id, err
}

// findRepeated returns the run that the request's key has created, if any. It also returns a refusal if that
// run was asked for in other terms.
func (h *Host) findRepeated(ctx context.Context, r Request) (run.ID, error) {
	asked := r.identity()
	id, digest, err := h.Store.CreatedBy(ctx, asked.Key)
	if id != "" && digest != asked.Digest {
		err = cmp.Or(err, refuse("an earlier try of this request has started run %s, with another goal, plan or options: amend that run, or make a new request", id))
	}
	return id, err
}

// identity returns the request as the store knows it. Hashes have a fixed size, and hold no secret of a goal.
func (r Request) identity() store.Request {
	whole, _ := json.Marshal(r) // A request has only plain values.
	return store.Request{Key: fmt.Sprintf("%x", sha256.Sum256([]byte(r.Key))), Digest: fmt.Sprintf("%x", sha256.Sum256(whole))}
}

func idInUse(id run.ID) error {
	return refuse("run %s exists already: choose another id for the new run, or leave the id out", id)
}
