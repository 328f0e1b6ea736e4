package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
)

func (a *api) getRun(r *http.Request) (view.Run, error) {
	return fromState(a, r, func(s *run.State) view.Run { return view.OfRun(s, time.Now()) })
}

func (a *api) listLeases(r *http.Request) ([]view.Lease, error) { return fromState(a, r, view.Leases) }

func (a *api) listContracts(r *http.Request) ([]view.Contract, error) {
	return fromState(a, r, func(s *run.State) []view.Contract { return view.Contracts(s, a.Contracts) })
}

func (a *api) getPlan(r *http.Request) (Text, error) {
	return fromState(a, r, func(s *run.State) Text { return Text{string(s.Plan().YAML())} })
}

func (a *api) getReport(r *http.Request) (answer report.Report, err error) {
	log, err := a.log(r)
	if err == nil {
		err = a.trackers.with(r.Context(), log, func(t *report.Tracker) { answer = t.Report(time.Now()) })
	}
	return answer, err
}

// fromIndex answers from the index of the run that a request names.
func fromIndex[T any](a *api, r *http.Request, read func(*view.Index) T) (answer T, err error) {
	log, err := a.log(r)
	if err == nil {
		err = a.indexes.with(r.Context(), log, func(x *view.Index) { answer = read(x) })
	}
	return answer, err
}

func (a *api) listMail(r *http.Request) ([]view.Mail, error) {
	return fromIndex(a, r, (*view.Index).Mail)
}

func (a *api) listJobs(r *http.Request) ([]view.Job, error) {
	return fromIndex(a, r, func(x *view.Index) []view.Job { return x.History("").Jobs })
}

// Happening is an event, with the text that the terminal prints for it.
type Happening struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	Task plan.ID   `json:"task,omitempty"`
	Text string    `json:"text"`
}

// activityWindow is how many of the latest events are read. Only some of them have a text.
const activityWindow = 300

func (a *api) getActivity(r *http.Request) ([]Happening, error) {
	log, err := a.log(r)
	if err != nil {
		return nil, err
	}
	var seq int64
	if err := log.View(r.Context(), func(s *run.State) { seq = s.Seq }); err != nil {
		return nil, err
	}
	happenings := []Happening{}
	for e, err := range log.Events(r.Context(), seq-activityWindow, false) {
		if err != nil {
			return nil, err
		}
		if text := report.EventLine(e); text != "" {
			happenings = append(happenings, Happening{e.Seq, e.Time, e.Type(), e.Task, text})
		}
	}
	slices.Reverse(happenings)
	return happenings, nil
}
