package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/server/view"
	"github.com/symphony/symphony/internal/store"
)

// Runner starts and steers runs, as [app.Host] does.
type Runner interface {
	Start(context.Context, app.Request) (run.ID, error)
	GoOn(context.Context, run.ID) error
	Steer(context.Context, run.ID, run.Input) (run.Decision, error)
	Amend(context.Context, run.ID, run.Amend) (number int, err error)
	Submit(ctx context.Context, id run.ID, task plan.ID, note string, toAgent bool) error
	Diff(context.Context, run.ID, plan.ID) (change.Change, error)
	Sync(context.Context, run.ID) error
	MoveBase(context.Context, run.ID) (app.BaseMove, error)
	WithCurrentSettings(context.Context, func(*app.App) error) error
}

// Backend is what the API shows and steers.
type Backend struct {
	Runner  Runner
	Changes Changes
	Store   *store.Store
	// Patch returns the diff of a change of a run, cut at a limit, with its secrets masked.
	Patch func(ctx context.Context, id run.ID, change change.Change, limit int) (string, error)
	// Problems lists what waits for a person and belongs to no run.
	Problems func() []report.Need
	// Contracts are the files that the settings declare as such.
	Contracts glob.Set
}

type api struct {
	Backend
	indexes  folds[*view.Index]
	trackers folds[*report.Tracker]
	feeds    feeds
}

// AddAPI adds the routes of the API, the metrics and the dashboard.
func (s *Site) AddAPI(b Backend) {
	a := &api{Backend: b, feeds: feeds{byRun: map[store.Key]*feed{}}}
	a.indexes.begin, a.trackers.begin = view.NewIndex, report.NewTracker
	for _, r := range a.routes() {
		s.Guarded(r.pattern, r.serve)
	}
	s.addPages()
}

// routes is the whole API. Its OpenAPI description is made from this table.
func (a *api) routes() []route {
	const r, task, job = "/api/runs/{id}", "/api/runs/{id}/tasks/{task}", "/api/runs/{id}/jobs/{job}"
	return []route{
		get("listRuns", "/api/runs", "The runs, newest first. Without parameters, all of them. A page with fewer runs than the limit is the last.", a.listRuns).
			with(limitParameter, inQuery("before", textSchema, "List only the runs that are older than the run with this id, such as the last of the previous page."),
				inQuery("active", object{"type": "boolean"}, "If true, list only the runs that are live, wait for a person, or cannot be read.")),
		send("startRun", "POST /api/runs", "Start a run. With a key, the run is always a new one. With no key and the id of a run that exists, resume it and apply any change to its plan. Another goal is refused: amend the run instead.", http.StatusCreated, a.startRun),
		get("listNeeds", "/api/needs", "Everything that waits for a person: the server's own problems, and then those of all runs, oldest run first.", a.listNeeds).
			with(limitParameter, inQuery("after", textSchema, "Begin after the need with this id, such as the last of the previous page.")),
		get("getRun", r, "A run, its tasks and what it needs.", a.getRun),
		raw("streamEvents", r+"/events", "The run's events, as server-sent events whose id is the seq. It ends once the run is over.", eventStream, a.streamEvents).
			with(inQuery("after", countSchema, "Begin after the event with this seq."), parameter{"Last-Event-ID", "header", "The same, and it comes first.", countSchema}),
		get("getActivity", r+"/activity", "The latest events in words, newest first.", a.getActivity),
		get("getReport", r+"/report", "Timelines, the deciding chain, and cost by task and role.", a.getReport),
		get("listLeases", r+"/leases", "What each task may write, and whether it holds that now.", a.listLeases),
		get("listContracts", r+"/contracts", "The versions of the files that tasks build on.", a.listContracts),
		get("listMail", r+"/mail", "The latest 500 messages, oldest first.", a.listMail),
		get("getPlan", r+"/plan", "The plan, as YAML.", a.getPlan),
		send("editPlan", "PUT "+r+"/plan", "Replace the plan, with its goal and its order, also while the run works. Finished tasks stay as they are.", http.StatusOK, a.editPlan),
		send("answer", "POST "+r+"/answer", "Approve, reject, retry, reply, skip or cancel. An answer that names its need applies to that need alone.", http.StatusOK, a.answer),
		send("sendMail", "POST "+r+"/mail", "Send mail to a task's agent. Mail answers no question.", http.StatusOK, a.sendMail),
		act("probeProviders", r+"/probe", "Have the paused agents try their providers now. It answers no question.", a.probe),
		act("cancelRun", r+"/cancel", "Stop a run, and keep its work.", a.cancelRun),
		act("resumeRun", r+"/resume", "Go on with a run, unless it is live. It is refused if the run is done, only waits for answers, or has too little budget to start anything.", a.resumeRun),
		send("amendRun", "POST "+r+"/amend", "Change the goal of a live, stopped or finished run. The amendment has no outcome until the planner has answered.", http.StatusAccepted, a.amend),
		get("getAmendment", r+"/amendments/{number}", "An amendment, and its outcome once it has one.", a.getAmendment),
		get("listDirections", r+"/directions", "All that people have told the run, oldest first. Every later brief has it.", a.listDirections),
		get("getRunDiff", r+"/diff", "The work that has landed, as a unified diff.", a.getDiff),
		get("getRunChange", r+"/change", "The files and findings of the work that has landed.", a.getChange),
		get("getFileDiff", r+"/file-diff", "A part of one file's diff in a change, highlighted.", a.getFileDiff).with(fileDiffParameters...),
		send("comment", "POST "+r+"/comment", "Comment on a line of a change. With a task, that is mail to its agent. Without one, it is an amendment.", http.StatusOK, a.comment),
		act("previewRun", r+"/preview", "Make a throwaway folder with the work that has landed. It answers once setup has run.", a.preview),
		act("syncRun", r+"/sync", "Have the run merge its base branch, through the gates. It answers at once.", a.sync),
		act("mergeRun", r+"/merge", "Move the base branch forward to the branch of a run that is done. If the base has moved, sync first.", a.merge),
		get("getTask", task, "A task: its plan, jobs, tool calls, setbacks and findings.", a.getTask),
		get("getDiff", task+"/diff", "A task's work so far, as a unified diff.", a.getDiff),
		get("getChange", task+"/change", "The files and findings of a task's work so far, or of the commit in which it landed.", a.getChange),
		act("previewTask", task+"/preview", "Make a throwaway folder with a task's work so far. It answers once setup has run.", a.preview),
		act("takeTask", task+"/take", "Stop a task's agent, and get a folder in which to go on with its work. It answers once setup has run, and is safe to repeat.", a.take),
		send("submitTask", "POST "+task+"/submit", "Hand in the files of a taken task's folder, to be checked, reviewed and gated.", http.StatusOK, a.submit),
		get("listJobs", r+"/jobs", "The run's own jobs: planning, the gates on the base, the final review.", a.listJobs),
		get("getTranscript", job+"/transcript", "What a job's agent or commands printed.", a.getTranscript).
			with(inQuery("from", countSchema, "The offset in bytes. By default, as much of the end as fits."), beforeParameter),
		get("getBrief", job+"/brief", "What a job's agent was told.", a.getBrief).
			with(inQuery("from", countSchema, "The offset in bytes. By default 0."), beforeParameter),
		raw("getMetrics", "/metrics", "Metrics for Prometheus.", metricsText, a.getMetrics),
		raw("getDescription", "/api/openapi.json", "This description.", jsonText, a.getDescription),
	}
}

// log returns the log of the run that a request names.
func (a *api) log(r *http.Request) (*store.Log, error) {
	log, err := a.Store.Find(r.Context(), run.ID(r.PathValue("id")))
	if errors.Is(err, store.ErrNoRun) {
		return nil, noSuchRun(r)
	} else if err != nil {
		return nil, err
	}
	return log, log.Reap(r.Context())
}

func noSuchRun(r *http.Request) error {
	return problemf(http.StatusNotFound, "there is no run %.200q", r.PathValue("id"))
}

// fromState answers from the present state of the run that a request names.
func fromState[T any](a *api, r *http.Request, read func(*run.State) T) (answer T, err error) {
	log, err := a.log(r)
	if err != nil {
		return answer, err
	}
	var exists bool
	err = log.View(r.Context(), func(s *run.State) {
		if exists = s.Seq > 0; exists {
			answer = read(s)
		}
	})
	if err == nil && !exists { // It was pruned during the request.
		err = noSuchRun(r)
	}
	return answer, err
}
