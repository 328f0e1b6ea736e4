package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
	"github.com/symphony/symphony/internal/store"
)

var limitParameter = inQuery("limit", object{"type": "integer", "minimum": 1}, "List at most this many. By default there is no limit.")

// readLimit returns zero if the request sets no limit.
func readLimit(query url.Values) (int, error) {
	if !query.Has("limit") {
		return 0, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 {
		return 0, problemf(http.StatusBadRequest, "limit must be a whole number, 1 or more, not %.40q", query.Get("limit"))
	}
	return limit, nil
}

// cutPage returns at most limit items, from just after the item with the given id.
// A zero limit or an empty id sets no bound. found is false if no item has the id.
func cutPage[T any, ID ~string](items []T, limit int, after ID, idOf func(T) ID) (page []T, found bool) {
	if after != "" {
		i := slices.IndexFunc(items, func(item T) bool { return idOf(item) == after })
		if i < 0 {
			return nil, false
		}
		items = items[i+1:]
	}
	if limit > 0 {
		items = items[:min(limit, len(items))]
	}
	return items, true
}

func (a *api) listRuns(r *http.Request) ([]view.Summary, error) {
	query := r.URL.Query()
	limit, err := readLimit(query)
	if err != nil {
		return nil, err
	}
	list := a.Store.Summaries
	if active, err := boolean("active", query.Get("active")); active {
		list = a.activeRuns
	} else if err != nil && query.Has("active") {
		return nil, err
	}
	page := store.Page{Limit: limit, Before: run.ID(query.Get("before"))}
	summaries, err := list(r.Context(), page)
	if errors.Is(err, store.ErrNoRun) {
		return nil, problemf(http.StatusBadRequest, "before must be the id of a run in this list, and %.200q is not: start again from the first page", page.Before)
	}
	runs := make([]view.Summary, len(summaries))
	for i, summary := range summaries {
		runs[i] = view.SummaryOf(summary)
	}
	return runs, err
}

// activeRuns is [store.Store.Summaries] for the active runs only.
func (a *api) activeRuns(ctx context.Context, page store.Page) ([]report.Summary, error) {
	runs, err := a.Store.Active(ctx)
	if err != nil {
		return nil, err
	}
	slices.Reverse(runs)
	runs, found := cutPage(runs, page.Limit, page.Before, func(s report.Summary) run.ID { return s.ID })
	if !found {
		return nil, store.ErrNoRun
	}
	return runs, nil
}

func (a *api) listNeeds(r *http.Request) ([]report.Need, error) {
	limit, err := readLimit(r.URL.Query())
	if err != nil {
		return nil, err
	}
	runs, err := a.Store.Active(r.Context())
	if err != nil {
		return nil, err
	}
	needs := append([]report.Need{}, a.Problems()...)
	for _, summary := range runs {
		needs = append(needs, summary.Needs...)
	}
	after := r.URL.Query().Get("after")
	needs, found := cutPage(needs, limit, after, func(n report.Need) string { return n.ID })
	if !found {
		return nil, problemf(http.StatusBadRequest, "after must be the id of an open need, and %.40q is not: start again from the first page", after)
	}
	return needs, nil
}
