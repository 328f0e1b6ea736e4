package delivery

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
)

// WorkItem is the stored record of one piece of work, from its request to its merge. It holds only what
// cannot be read from the tracker, the forge or the run's log.
type WorkItem struct {
	Key string `json:"key"`
	// Open reports whether a server polls the work item and watches its run. A closed work item is reconciled
	// when its ticket has the label, after a webhook, and now and then for [answerLateFor] after ClosedAt.
	Open     bool      `json:"open"`
	ClosedAt time.Time `json:"closedAt,omitzero"`
	Run      run.ID    `json:"run"`
	// Salt keeps other people from guessing the markers of future comments.
	Salt string `json:"salt"`

	// A work item has a Ticket, or a Goal from the trigger or schedule that Source names. One that `run --pr`
	// made has neither.
	Ticket   Ref    `json:"ticket,omitzero"`
	Source   string `json:"from,omitempty"`
	Goal     string `json:"goal,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// LabelledAt is when the ticket got the label that this work item handles. A later label is a new request.
	LabelledAt time.Time `json:"asked,omitzero"`
	// Manual reports whether a person started the run at a terminal. The ticket then needs no label.
	Manual bool `json:"byHand,omitempty"`
	// OldCommands lists the ids of the commands that the ticket had before this work item. They are ignored.
	OldCommands []string `json:"earlier,omitempty"`
	// Withdrawn reports whether the ticket was closed or lost its label.
	Withdrawn bool `json:"withdrawn,omitempty"`

	Base       string        `json:"base,omitempty"`
	Branch     string        `json:"branch,omitempty"`
	Pushed     change.Commit `json:"pushed,omitempty"`
	PushedAt   time.Time     `json:"pushedAt,omitzero"`
	PullNumber int           `json:"pull,omitempty"`
	PullURL    string        `json:"pullUrl,omitempty"`
	// SyncedFor is the last commit of the base branch whose conflict the run was asked to resolve.
	SyncedFor change.Commit `json:"syncedFor,omitempty"`

	// These fields record what Symphony last published: the run's sequence number that the pull request's body
	// describes, its title and draft flag, the ticket's status, and a digest of each comment by topic. The rules
	// compare with these fields and not with the services, so they do not undo what a person has changed since.
	BodySeq      int64             `json:"described,omitempty"`
	Title        string            `json:"title,omitempty"`
	Draft        bool              `json:"draft,omitempty"`
	TicketStatus TicketStatus      `json:"stage,omitempty"`
	Posted       map[string]string `json:"said,omitempty"`

	// Finished reports whether the pull request is closed and [finishItem] has run.
	Finished bool `json:"finished,omitempty"`
	// RelayedCommands lists the ids of the commands that the run had got by then, since the run may be pruned.
	RelayedCommands []string `json:"relayed,omitempty"`
	// AfterMergeFailure describes how the afterMerge command failed, while that waits for a person.
	// AfterMergeRetries counts the answers "retry" that have been acted on.
	AfterMergeFailure string `json:"afterMerge,omitempty"`
	AfterMergeRetries int    `json:"afterMergeRetries,omitempty"`
}

func (r Ref) itemKey() string { return r.Tracker + ":" + r.Key }

// runKey returns the key of a work item that has no ticket.
func runKey(id run.ID) string { return "run:" + string(id) }

// Marker identifies one of Symphony's own comments or pull requests, so that a repeated step finds it and posts no
// duplicate. A marker has the form of a version 4 UUID, so that Linear accepts it as a comment's id.
type Marker string

const markerPrefix = "5e9f0a1c-"

// IsMarker reports whether an id has the form of a [Marker].
func IsMarker(id string) bool { return strings.HasPrefix(id, markerPrefix) }

// marker returns the marker of the work item's comment on a topic.
func (item WorkItem) marker(topic string) Marker {
	h := digest(item.Salt, topic)
	return Marker(fmt.Sprintf("%s%s-4%s-8%s-%s", markerPrefix, h[:4], h[4:7], h[7:10], h[10:22]))
}

// digest returns a short hash of the parts. Digests are stored, so the algorithm must not change.
func digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

var slugWord = regexp.MustCompile(`[a-z0-9]{1,20}`)

// slug joins the first words of text with hyphens, in a form that is safe in a run's id or a branch's name.
func slug(text string, words int) string {
	return strings.Join(slugWord.FindAllString(strings.ToLower(text), words), "-")
}

func (item WorkItem) name() string {
	if item.Ticket != (Ref{}) {
		return "ticket " + item.Ticket.String()
	}
	return "run " + string(item.Run)
}

// inProgress reports whether the work item is open, or is withdrawn and may still be brought back. A finished
// item is not in progress, even while it stays open for a question.
func (item WorkItem) inProgress() bool { return (item.Open || item.Withdrawn) && !item.Finished }

// outlivedItsRun reports whether the item's run has been pruned. v is the run that
// has that id now, or nil. A run that began after the item's last push is another run.
func (item WorkItem) outlivedItsRun(v *runView) bool {
	return !item.inProgress() && (v == nil || !item.PushedAt.IsZero() && item.PushedAt.Before(v.Began))
}
