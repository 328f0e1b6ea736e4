// Package a2aserver offers Symphony as an A2A agent, over JSON-RPC. An A2A task
// is a run, and is always read from the run's log, so it outlives the server.
package a2aserver

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// pollEvery is how soon a waiting caller learns of a change.
const pollEvery = 100 * time.Millisecond

// Handler answers JSON-RPC calls. The caller must check the token and limit the size of the body.
func Handler(host *app.Host) http.Handler {
	return a2asrv.NewJSONRPCHandler(server{host: host, shown: &showings{byRun: map[run.ID]showing{}}}, a2asrv.WithTransportKeepAlive(15*time.Second))
}

type server struct {
	unsupported
	host  *app.Host
	shown *showings
}

func (s server) find(ctx context.Context, id a2a.TaskID) (*store.Log, error) {
	log, err := s.host.Store.Find(ctx, run.ID(id))
	if errors.Is(err, store.ErrNoRun) {
		err = noSuchRun(run.ID(id))
	}
	return log, err
}

func noSuchRun(id run.ID) error {
	return refusal(a2a.ErrTaskNotFound, "there is no run %.130q in this repository", id)
}

func (s server) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	log, err := s.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	return s.task(ctx, log)
}

func (s server) SendMessage(ctx context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	log, err := s.receive(ctx, req.Message)
	if err != nil {
		return nil, err
	}
	return s.await(ctx, log, func(state a2a.TaskState) bool {
		return atRest(state) || req.Config != nil && req.Config.ReturnImmediately
	})
}

// CancelTask returns once the run's agents have stopped and their work is saved.
func (s server) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	log, err := s.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	if err := s.checkUnfinished(ctx, log, a2a.ErrTaskNotCancelable); err != nil {
		return nil, err
	}
	if _, err := s.host.Steer(ctx, log.ID, run.Cancel{Reason: "an A2A client cancelled it"}); err != nil {
		return nil, refusal(a2a.ErrTaskNotCancelable, "%v", err)
	}
	return s.await(ctx, log, a2a.TaskState.Terminal)
}

func (s server) SendStreamingMessage(ctx context.Context, req *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	log, err := s.receive(ctx, req.Message)
	return s.stream(ctx, log, err)
}

func (s server) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	log, err := s.find(ctx, req.ID)
	if err == nil {
		err = s.checkUnfinished(ctx, log, a2a.ErrUnsupportedOperation)
	}
	return s.stream(ctx, log, err)
}

func (s server) checkUnfinished(ctx context.Context, log *store.Log, kind error) error {
	status, err := log.Status(ctx)
	if err == nil && stateOf(status, false).Terminal() {
		err = refusal(kind, "run %s has ended: it is %s", log.ID, status.State)
	}
	return err
}

// atRest reports whether a task has ended or needs input, so that waiting longer is useless.
func atRest(state a2a.TaskState) bool {
	return state.Terminal() || state == a2a.TaskStateInputRequired
}

// follow yields the task now, and again whenever its run's log has grown.
func (s server) follow(ctx context.Context, log *store.Log) iter.Seq2[*a2a.Task, error] {
	return func(yield func(*a2a.Task, error) bool) {
		for seen := int64(-1); ; {
			var seq int64
			if err := log.View(ctx, func(s *run.State) { seq = s.Seq }); err != nil {
				yield(nil, err)
				return
			}
			if seq != seen && !yield(s.task(ctx, log)) {
				return
			}
			seen = seq
			select {
			case <-ctx.Done():
				yield(nil, refusal(a2a.ErrServerError, "the server is stopping: run %s goes on when it starts again", log.ID))
				return
			case <-time.After(pollEvery):
			}
		}
	}
}

func (s server) await(ctx context.Context, log *store.Log, enough func(a2a.TaskState) bool) (task *a2a.Task, err error) {
	for task, err = range s.follow(ctx, log) {
		if err != nil || enough(task.Status.State) {
			break
		}
	}
	return task, err
}

// stream yields the task and then its changes, until it is at rest. If err is not nil, stream yields only
// err.
func (s server) stream(ctx context.Context, log *store.Log, err error) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		var last *a2a.Task
		for task, err := range s.follow(ctx, log) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, event := range changes(last, task) {
				if !yield(event, nil) {
					return
				}
			}
			if last = task; atRest(task.Status.State) {
				return
			}
		}
	}
}

func changes(last, task *a2a.Task) (events []a2a.Event) {
	if last == nil {
		return []a2a.Event{task}
	}
	for _, artifact := range task.Artifacts { // Only a task that has ended has any.
		events = append(events, &a2a.TaskArtifactUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Artifact: artifact, LastChunk: true})
	}
	if task.Status.State != last.Status.State || task.Status.Message.Parts[0].Text() != last.Status.Message.Parts[0].Text() {
		events = append(events, &a2a.TaskStatusUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Status: task.Status})
	}
	return events
}
