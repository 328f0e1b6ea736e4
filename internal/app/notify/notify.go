// Package notify tells a person, by a command or a webhook, that a run needs
// them or has ended.
package notify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/proc/awake"
	"github.com/symphony/symphony/internal/proc/slow"
	"github.com/symphony/symphony/internal/report"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// gracePeriod is how long unsent notifications may delay the end of a run's process.
const gracePeriod = 30 * time.Second

// ServerProblem is the Event of a notification about a problem that no run's log holds. It has no Seq and no Run.
const ServerProblem = "server.problem"

// Notification is the JSON that a command reads and a webhook is sent.
type Notification struct {
	// Event is the type of the event that caused the notification, and Seq is that event's place in the log.
	Event string     `json:"event"`
	Seq   int64      `json:"seq,omitempty"`
	Time  time.Time  `json:"time"`
	Run   run.ID     `json:"run,omitempty"`
	Task  plan.ID    `json:"task,omitempty"`
	State run.Status `json:"state,omitempty"`
	// Text has only Symphony's words and ids, because chat services read it as
	// markup. What an agent may have written is in Detail and Evidence.
	Text     string `json:"text"`
	Detail   string `json:"detail,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Link is the run's page, if a dashboard is served.
	Link string `json:"link,omitempty"`
	// Question is the id by which one of the Answers names its question.
	Question run.QuestionID `json:"question,omitempty"`
	Answers  []run.Verb     `json:"answers,omitempty"`
	// Agent is a paused agent. ResetAt is when its limit ends, if its provider has said so.
	Agent   string    `json:"agent,omitempty"`
	ResetAt time.Time `json:"resetAt,omitzero"`
}

// notificationFor returns the notification for an event, and reports whether a person should be sent it.
func notificationFor(id run.ID, e run.Event) (n Notification, wanted bool) {
	n = Notification{Event: e.Type(), Seq: e.Seq, Time: e.Time, Run: id, Task: e.Task}
	switch b := e.Body.(type) {
	case run.PersonAsked:
		n.Text, n.Detail, n.Evidence, n.Answers = fmt.Sprintf("Run %s needs you", id), b.Text, b.Evidence, b.VerbsFor(e.Task)
		if e.Task != "" {
			n.Text = fmt.Sprintf("Task %s of run %s needs you", e.Task, id)
		}
		return n, b.Kind != run.Taken // The person knows that they have taken the task.
	case run.Ended:
		n.Text, n.Detail, n.State = fmt.Sprintf("Run %s: %s", id, b.Status), b.Reason, b.Status
		return n, b.Status != run.RunPending // A run ends as pending if only a plan was requested.
	case run.AgentPaused:
		pause := report.Pause{Agent: b.Agent, Cause: b.Cause, Until: b.Until, Resets: b.Resets}
		n.Text, n.Detail, n.Agent = fmt.Sprintf("Run %s: %s", id, pause.Describe(time.Local)), b.Detail, b.Agent
		if b.Resets {
			n.ResetAt = b.Until
		}
		return n, b.Announce
	case run.Abandoned:
		n.Text = fmt.Sprintf("Run %s has stopped on an error, and needs resuming", id)
		return n, true
	}
	return n, false
}

// Notifier delivers notifications as the settings say.
type Notifier struct {
	config.Notify
	// Dir is where the command runs. The command sees an allow-list of Environ.
	Dir     string
	Environ []string
	Link    string
	Outbox  *Outbox
}

// Send sends a notification in the background, and calls failed if the first try fails.
func (n Notifier) Send(notification Notification, failed func(error)) {
	n.Outbox.background(func(ctx context.Context) {
		n.send(ctx, notification, func(_ context.Context, _ string, err error) {
			if err != nil {
				failed(err)
			}
		})
	})
}

// SendEvent is Send for an obstacle that this process has raised. The run may have no owner, so
// [Notifier.Follow] leaves these events out.
func (n Notifier) SendEvent(log *store.Log, e run.Event) {
	n.Outbox.background(func(ctx context.Context) { n.sendEvent(ctx, log, e) })
}

func (n Notifier) sendEvent(ctx context.Context, log *store.Log, e run.Event) {
	notification, wanted := notificationFor(log.ID, e)
	if !wanted {
		return
	}
	if _, asks := e.Body.(run.PersonAsked); asks {
		_ = log.View(ctx, func(s *run.State) { notification.Question = s.QuestionIDAt(e.Seq) }) // It is still worth sending without the id.
	}
	if notification.State == run.RunEscalated {
		if status, err := log.Status(ctx); err == nil && status.OnlyTakenTasksWait() {
			return
		}
	}
	n.send(ctx, notification, func(ctx context.Context, destination string, err error) {
		notices := run.SetNotices{About: run.NoticeTopic("notify " + destination)}
		if err != nil {
			notices.Texts = []string{err.Error()}
		}
		_, _ = log.Post(ctx, notices) // If this fails too, there is nowhere else to report it.
	})
}

// Follow sends notifications for a live run's events after the given Seq, in order. It works in the
// background, so the run never waits for it. A failure to send is a notice on the run, until a notification
// gets through. Call finish once this process has released the run.
func (n Notifier) Follow(ctx context.Context, log *store.Log, after int64) (finish func()) {
	if n.Command == "" && n.URL == "" {
		return func() {}
	}
	ctx, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		n.follow(ctx, log, after)
	}()
	return func() {
		defer stop()
		defer slow.Step(ctx, "sending the last notifications")()
		defer awake.AfterFunc(gracePeriod, stop).Stop()
		<-done
	}
}

func (n Notifier) follow(ctx context.Context, log *store.Log, after int64) {
	opened := false
	for e, err := range log.Events(ctx, after, true) {
		if err != nil {
			return // The engine gets the same error, and reports it.
		}
		// Events before Opened belong to the previous owner, such as the record of its death.
		if _, opens := e.Body.(run.Opened); !opened {
			if opened = opens; opened {
				n.repeatQuestions(ctx, log, e.Seq)
			}
			continue
		}
		if asked, _ := e.Body.(run.PersonAsked); !asked.Kind.IsObstacle() {
			n.sendEvent(ctx, log, e)
		}
		switch e.Body.(type) {
		case run.Ended, run.Abandoned:
			return // Later events belong to the next owner.
		}
	}
}

// repeatQuestions sends the open questions again if an earlier owner died or was stopped in the middle of the
// run, since it may not have sent them. openedAt is the Seq at which this process became the owner.
func (n Notifier) repeatQuestions(ctx context.Context, log *store.Log, openedAt int64) {
	asked := questionsSinceLastEnd(ctx, log, openedAt)
	dropAnswered := func(s *run.State) {
		asked = slices.DeleteFunc(asked, func(e run.Event) bool { return !s.IsOpen(e.Task, e.Body.(run.PersonAsked).Question) })
	}
	if len(asked) == 0 || log.View(ctx, dropAnswered) != nil {
		return
	}
	for _, e := range asked {
		n.sendEvent(ctx, log, e)
	}
}

// questionsSinceLastEnd returns the latest event of each question that was asked after the run last ended and
// before a Seq. It leaves out older questions, or each answer that resumes a run would repeat all the others.
func questionsSinceLastEnd(ctx context.Context, log *store.Log, before int64) (asked []run.Event) {
	for e, err := range log.Events(ctx, 0, false) {
		if err != nil || e.Seq == before {
			break
		}
		if _, ended := e.Body.(run.Ended); ended {
			asked = nil
		} else if b, ok := e.Body.(run.PersonAsked); ok && !b.Kind.IsObstacle() {
			same := func(earlier run.Event) bool { return earlier.Task == e.Task && earlier.Body == b }
			asked = append(slices.DeleteFunc(asked, same), e)
		}
	}
	return asked
}
