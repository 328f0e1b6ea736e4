// Package notify tells a person, by a command or a webhook, that a run needs
// them or has ended.
package notify

import (
	"context"
	"fmt"
	"time"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// grace is how long the last notifications may keep a run's process from ending.
const grace = 30 * time.Second

// Notification is the JSON that a command reads and a webhook is sent.
type Notification struct {
	// Event is the type of the event that caused it, and Seq its place in the log.
	Event string     `json:"event"`
	Seq   int64      `json:"seq"`
	Time  time.Time  `json:"time"`
	Run   run.ID     `json:"run"`
	Task  plan.ID    `json:"task,omitempty"`
	State run.Status `json:"state,omitempty"`
	// Text has only Symphony's words and ids, because chat services read it as
	// markup. What an agent may have written is in Detail and Evidence.
	Text     string `json:"text"`
	Detail   string `json:"detail,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Link is the run's page, if a dashboard is served.
	Link    string     `json:"link,omitempty"`
	Answers []run.Verb `json:"answers,omitempty"`
}

// about returns the notification for an event, if a person should hear of it.
func about(id run.ID, e run.Event) (n Notification, wanted bool) {
	n = Notification{Event: e.Type(), Seq: e.Seq, Time: e.Time, Run: id, Task: e.Task}
	switch b := e.Body.(type) {
	case run.PersonAsked:
		n.Text, n.Detail, n.Evidence, n.Answers = fmt.Sprintf("Run %s needs you", id), b.Text, b.Evidence, b.VerbsFor(e.Task)
		if e.Task != "" {
			n.Text = fmt.Sprintf("Task %s of run %s needs you", e.Task, id)
		}
		return n, true
	case run.Ended:
		n.Text, n.Detail, n.State = fmt.Sprintf("Run %s: %s", id, b.Status), b.Reason, b.Status
		return n, b.Status != run.RunPending // It was only asked for a plan.
	case run.Abandoned:
		n.Text = fmt.Sprintf("Run %s has stopped on an error, and needs resuming", id)
		return n, true
	}
	return n, false
}

// Notifier delivers notifications as the settings say.
type Notifier struct {
	config.Notify
	// Dir is where the command runs. It sees an allow-list of Environ.
	Dir     string
	Environ []string
	Link    string
}

// Follow notifies of a live run's events after the given Seq, in order and
// beside the run, which never waits for it. Call finish when the run has been
// given up. A failure becomes a notice on the run.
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
		defer time.AfterFunc(grace, stop).Stop()
		<-done
	}
}

func (n Notifier) follow(ctx context.Context, log *store.Log, after int64) {
	opened := false
	for e, err := range log.Events(ctx, after, true) {
		if err != nil {
			return // The run's driver meets it too.
		}
		// What comes before is the last owner's, such as the record of its death.
		if _, opens := e.Body.(run.Opened); !opened {
			opened = opens
			continue
		}
		if notification, wanted := about(log.ID, e); wanted {
			notification.Link = n.Link
			for _, err := range n.deliver(ctx, notification) {
				_, _ = log.Post(ctx, run.Notice{Text: err.Error()}) // There is nowhere else to say it.
			}
		}
		switch e.Body.(type) {
		case run.Ended, run.Abandoned:
			return // What follows is the next owner's.
		}
	}
}
