package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/app"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/delivery/visible"
	"github.com/symphony/symphony/internal/plan"
)

// Tracker is an issue tracker, such as GitHub Issues or Linear.
type Tracker interface {
	// Labelled lists the keys of all open tickets that have the label.
	Labelled(ctx context.Context) ([]string, error)
	Ticket(ctx context.Context, key string) (Ticket, error)
	// Images downloads a ticket's images, leaving out any that cannot be attached to a run.
	Images(ctx context.Context, t Ticket) ([]app.File, error)
	// PostComment adds a comment. If c has an ID, PostComment edits that comment instead.
	PostComment(ctx context.Context, t Ticket, c Comment) error
	SetStatus(ctx context.Context, t Ticket, to TicketStatus) error
}

// The names of the trackers, which are part of stored keys.
const (
	GitHub = "github"
	Linear = "linear"
)

// ErrNoTicket is the error for a ticket that the tracker does not know.
var ErrNoTicket = errors.New("there is no such ticket, or the token cannot see it")

// Ref names a ticket.
type Ref struct {
	Tracker string `json:"tracker"`
	// Key is an identifier such as ENG-123, or an issue's number.
	Key string `json:"key"`
}

func (r Ref) String() string {
	if r.Tracker == GitHub {
		return "#" + r.Key
	}
	return r.Key
}

// Ticket is the current state of a ticket.
type Ticket struct {
	Ref
	// ID is the tracker's internal id.
	ID, URL string
	// Title and Body hold only what the ticket's page shows.
	Title  string
	Body   visible.Page
	Closed bool
	// Labelled is who last put the label on, and when. It is nil if the label is off.
	Labelled *Action
	// LastEdits holds the last edit of the title and the last edit of the body. EditHistory may hold any other edits.
	LastEdits, EditHistory []Action
	BlockedBy              []string
	Comments               []Comment
}

// Action records who did something, and when.
type Action struct {
	By Person
	At time.Time
}

// Person is a user of a tracker or a forge.
type Person struct {
	Name string
	// Trusted reports whether the person may start and steer runs.
	Trusted bool
	// Bot is true for an app. Its words never count as a person's, even if it is trusted.
	Bot bool
}

// Comment is one comment on a ticket or a pull request.
type Comment struct {
	ID string
	By Person
	// Text holds only what the page shows.
	Text string
	// Written is when the comment was first posted. If the service rounds that time, it is the latest possible.
	Written time.Time
	// Marker is set only on Symphony's own comments.
	Marker Marker
}

// TicketStatus is the progress that Symphony shows on a ticket.
type TicketStatus string

// The statuses of a ticket. They are stored in work items.
const (
	InProgress TicketStatus = "in progress"
	InReview   TicketStatus = "in review"
	Done       TicketStatus = "done"
)

// Name returns the team's own name for the status.
func (s TicketStatus) Name(names config.States) string {
	return map[TicketStatus]string{InProgress: names.InProgress, InReview: names.InReview, Done: names.Done}[s]
}

// Allowed reports whether an allow list has any of the names, ignoring case.
func Allowed(allow []string, names ...string) bool {
	return slices.ContainsFunc(allow, func(allowed string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, allowed) })
	})
}

// textTrusted reports whether the ticket's text may be used as a goal. If a trusted person put the label on,
// the text may be used unless an untrusted person has edited it since. A still later edit by a trusted
// person does not help, since that edit may only have ticked a box. Without such a label, the last edits
// must be by trusted people.
func (t Ticket) textTrusted() bool {
	if !t.asksForWork() {
		return !slices.ContainsFunc(t.LastEdits, func(edit Action) bool { return !edit.By.Trusted })
	}
	return !slices.ContainsFunc(slices.Concat(t.LastEdits, t.EditHistory), func(edit Action) bool { return !edit.By.Trusted && !edit.At.Before(t.Labelled.At) })
}

// asksForWork reports whether the ticket is open and has the label from a trusted person.
func (t Ticket) asksForWork() bool { return !t.Closed && t.Labelled != nil && t.Labelled.By.Trusted }

// Goal returns the ticket's title and body as a run's goal, cut to fit [plan.MaxGoal].
func (t Ticket) Goal() string {
	title := strings.Join(strings.Fields(t.Title), " ")
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%s", title, clip(t.Body.Text, plan.MaxGoal-len(title)-100)))
}
