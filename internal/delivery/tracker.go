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
)

// Tracker holds tickets.
type Tracker interface {
	// Labelled lists the keys of all open tickets that have the label.
	Labelled(ctx context.Context) ([]string, error)
	Ticket(ctx context.Context, key string) (Ticket, error)
	// Images returns what it can get of a ticket's images.
	Images(ctx context.Context, t Ticket) ([]app.File, error)
	// PostComment adds a comment or, if it has an ID, replaces that one's text.
	PostComment(ctx context.Context, t Ticket, c Comment) error
	SetStatus(ctx context.Context, t Ticket, to TicketStatus) error
}

// The names of the trackers, which are part of stored keys.
const (
	GitHub = "github"
	Linear = "linear"
)

// ErrNoTicket says that the tracker knows no such ticket.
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

// Ticket is a ticket as it stands.
type Ticket struct {
	Ref
	// ID is the tracker's own.
	ID, URL string
	// Title and Body are what the ticket's page shows.
	Title  string
	Body   visible.Page
	Closed bool
	// Labelled is when the label was last put on, if it is on.
	Labelled *Action
	// Edits holds the last change to the title, and the last to the body. History may hold any change to either.
	Edits, History []Action
	BlockedBy      []string
	Comments       []Comment
}

// Action is who did something, and when.
type Action struct {
	By Person
	At time.Time
}

// Person is a user of a tracker or a forge.
type Person struct {
	Name string
	// Trusted says that they may start and steer runs.
	Trusted bool
}

// Comment is one comment on a ticket or a pull request.
type Comment struct {
	ID string
	By Person
	// Text is what the page shows.
	Text string
	// Marker is set on our own comments.
	Marker Marker
}

// TicketStatus is how far a ticket has come.
type TicketStatus string

// The stages of a ticket.
const (
	InProgress TicketStatus = "in progress"
	InReview   TicketStatus = "in review"
	Done       TicketStatus = "done"
)

// Name returns what a team calls the stage.
func (s TicketStatus) Name(names config.States) string {
	return map[TicketStatus]string{InProgress: names.InProgress, InReview: names.InReview, Done: names.Done}[s]
}

// Allowed says that a list of who is allowed has one of these names.
func Allowed(allow []string, names ...string) bool {
	return slices.ContainsFunc(allow, func(allowed string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, allowed) })
	})
}

// textTrusted says that the text is what a trusted person wrote, or saw when they
// put the label on. A later edit of theirs does not vouch for a stranger's: it may only have ticked a box.
func (t Ticket) textTrusted() bool {
	if !t.asksForWork() {
		return !slices.ContainsFunc(t.Edits, func(edit Action) bool { return !edit.By.Trusted })
	}
	return !slices.ContainsFunc(slices.Concat(t.Edits, t.History), func(edit Action) bool { return !edit.By.Trusted && !edit.At.Before(t.Labelled.At) })
}

func (t Ticket) asksForWork() bool { return !t.Closed && t.Labelled != nil && t.Labelled.By.Trusted }

// Goal is the ticket as a run's goal. Briefs quote it.
func (t Ticket) Goal() string {
	title := strings.Join(strings.Fields(t.Title), " ")
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%s", title, clip(t.Body.Text, app.MaxGoal-len(title)-100)))
}
